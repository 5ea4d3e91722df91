import pytest

from judging.gates.limits import Reading, conclude
from judging.models import Status
from judging.models.gate_figures import LatencyFigures
from judging.stats.vetoes import Finding

# For each finding: the gate's status, how its detail ends, and whether it warns.
EXPECTED = {
    Finding.WITHIN_LIMIT: (Status.PASS, "within the limit of 5 points more.", False),
    Finding.LIKELY_CHANCE: (Status.PASS, "though that could be chance.", False),
    Finding.UNPROVEN: (Status.PASS, "though that could be chance.", True),
    Finding.IN_A_SPELL: (Status.PASS, "may have been its provider's bad spell.", True),
    Finding.VETO: (Status.FAIL, "and beyond chance.", False),
}


@pytest.mark.parametrize("finding", Finding)
def test_a_gate_says_how_sure_each_finding_is(finding):
    reading = Reading(finding, "It failed 7%.", "5 points more", "it fails 7%", "against 0%")
    gate = conclude([reading], LatencyFigures())

    status, ending, warns = EXPECTED[finding]
    assert (gate.status, bool(gate.warning)) == (status, warns)
    assert gate.detail.endswith(ending)
