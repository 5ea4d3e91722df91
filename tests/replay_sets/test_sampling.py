import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_sets import sampling
from replay_sets.building import starting
from tests.support.worker import settle

HELD = {"Routine": 300, "coding": 100, "long_context": 5, "reasoning": 95}
LOG = [
    {"prompt": f"{task} {number}", "metadata": {"task": task}}
    for task, count in HELD.items()
    for number in range(count)
]
BY_TASK = {"category_column": "metadata.task"}


def mix(response):
    return {each["category"]: (each["wanted"], each["reached"]) for each in response["mix"]}


def test_nothing_is_sampled_unless_asked(upload):
    assert upload(LOG).json()["prompt_count"] == 500


def test_the_measured_mix(upload):
    reached = mix(upload(LOG, sample=100, **BY_TASK).json())
    assert reached == {name: (count // 5, count // 5) for name, count in HELD.items()}


def test_a_short_category_is_not_padded(upload):
    made = upload(LOG, sample=100, mix="preset", **BY_TASK).json()
    assert made["prompt_count"] == 90
    assert mix(made) == {
        "Routine": (55, 55),
        "coding": (20, 20),
        "long_context": (15, 5),
        "reasoning": (10, 10),
    }


def test_the_seed_decides_the_sample(upload):
    first, same, other = (upload(LOG, sample=50, seed=n).json()["sha256"] for n in (1, 1, 2))
    assert first == same != other


def test_a_worker_draws_the_same_sample_from_a_long_log(api, upload, monkeypatch):
    at_once = upload(LOG, sample=50, **BY_TASK).json()
    monkeypatch.setattr(starting, "AT_ONCE_ROWS", 10)
    later = upload(LOG, sample=50, **BY_TASK).json()
    assert (later["status"], later["progress"]["stage"]) == ("building", "reading")
    settle()
    assert api.get(f"/api/v1/replay-sets/{later['id']}/").json()["sha256"] == at_once["sha256"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("mix", "a=60, b=60"),
        ("mix", "a=nan"),
        ("mix", "a"),
        ("mix", '{"a": []}'),
        ("sample", 0),
        ("seed", 10**30),
        ("patterns", "("),
        ("patterns", "a{999999999}"),
        ("spend_cap_usd", -1),
        ("classifier", 10**30),
    ],
)
def test_a_bad_option_is_named(upload, field, value):
    assert list(upload(LOG[:1], privacy="scrub", **{field: value}).json()) == [field]


def test_a_mix_that_no_prompt_is_in_is_refused(upload):
    assert "category_column" in upload(LOG, mix="preset").json()["file"][0]


@given(st.integers(1, 5000), st.dictionaries(st.text(max_size=3), st.integers(1, 99), min_size=1))
def test_quotas_add_up_and_stay_within_one_of_exact(size, weights):
    counts = sampling.quotas(size, weights)
    assert sum(counts.values()) == size
    assert all(abs(counts[n] - size * w / sum(weights.values())) < 1 for n, w in weights.items())
