import json

import pytest

from reviews.quality.agreement import krippendorff_alpha


def test_alpha_matches_the_figures_for_pandalms_three_annotators(public_data):
    rows = json.loads((public_data / "pandalm" / "testset-v1.json").read_text())
    one, two, three = ([row[f"annotator{number}"] for row in rows] for number in (1, 2, 3))
    # With no missing labels and like marginals, alpha is close to the mean of their three kappas.
    alpha = krippendorff_alpha(zip(one, two, three, strict=True))
    assert alpha == pytest.approx((0.852 + 0.879 + 0.862) / 3, abs=0.001)


def test_alpha_matches_krippendorffs_worked_example_with_missing_labels():
    """Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability"."""
    units = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3"
    assert krippendorff_alpha(units.split()) == pytest.approx(0.743, abs=0.0005)


@pytest.mark.parametrize("labels", [[], [1, 1, 1]])
def test_agreement_is_undefined_without_two_labels_in_use(labels):
    assert krippendorff_alpha(zip(labels, labels, strict=True)) is None
