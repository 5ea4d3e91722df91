"""What gets better and worse with the challenger, and what only differs."""

import re
from collections.abc import Iterator

from common.phrases import counted_as, lower_bound
from judging.findings.figures import FindingsReport, ShownSlice
from judging.gates import categories, probes
from judging.models import Gate, Status, Verdict
from judging.models.gate_figures import (
    AcceptanceFigures,
    FailureFigures,
    LatencyFigures,
    ProbeFigures,
)
from judging.probes.kinds import PROBES
from judging.stats.paired import Excess
from judging.verdicts.wording import NOTABLE_MS, NOTABLE_TIME

MOST_SLICES, MOST_THEMES = 3, 3
CONFIRMATIONS = {
    "voting": "People are now voting to confirm it.",
    "confirmed": "Further votes by people confirmed it.",
    "unclear": "Further votes by people left it unclear.",
    "not_confirmed": "Further votes by people did not confirm it.",
}
TRAITS = {
    "Lists": "have lists",
    "Headings": "have headings",
    "Code blocks": "have code",
    "Hedging": "hedge",
    "Refusals": "are refusals",
    "Failed checks": "fail a check",
}
UNNAMED_THEME = re.compile(r"Theme \d+")

# Whether it is for the better, and the sentence.
Change = tuple[bool, str]


def better_and_worse(verdict: Verdict, findings: FindingsReport) -> tuple[list[str], list[str]]:
    """A gate's veto or warning comes first. Any other change must be beyond chance, or large."""
    complaints = {gate.name: said for gate in verdict.gates if (said := _complaint(gate))}
    measured = [
        *_preference(verdict),
        *_slices(findings),
        *(
            (is_better, said)
            for name, measure in MEASURES.items()
            for is_better, said in measure(verdict)
            if is_better or name not in complaints or name in ("latency", "probes")
        ),
    ]
    better = [said for is_better, said in measured if is_better]
    return better, [*complaints.values(), *(said for is_better, said in measured if not is_better)]


def _complaint(gate: Gate) -> str:
    if gate.status == Status.FAIL:
        return f"{gate.veto[0].upper()}{gate.veto[1:]}."
    return split_warning(gate)[0]


def split_warning(gate: Gate) -> tuple[str, str]:
    """What the gate saw go wrong, and what it could not see."""
    opening = {"probes": probes.INCOMPLETE, "categories": categories.MOSTLY_SKIPPED}.get(gate.name)
    if opening is None or opening not in gate.warning:
        return gate.warning, ""
    seen, _, rest = gate.warning.rpartition(opening)
    return seen.strip(), opening + rest


def _preference(verdict: Verdict) -> Iterator[Change]:
    rate = verdict.overall or verdict.win_rate
    if rate["lower"] >= 0.5:
        yield True, f"Its answers win the comparison: {rate['estimate']:.0%}, where 50% is level."
    elif rate["upper"] <= 0.5:
        yield False, f"Its answers lose the comparison: {rate['estimate']:.0%}, where 50% is level."


def _slices(findings: FindingsReport) -> Iterator[Change]:
    asked = {each.slice: CONFIRMATIONS[each.status] for each in findings.confirmations}
    leading = [each for each in findings.slices if not each.explained_by]
    weak = [each for each in leading if each.clearly_worse]
    strong = [each for each in reversed(leading) if each.clearly_better]
    for is_better, slices in ((True, strong), (False, weak)):
        for each in slices[:MOST_SLICES]:
            yield is_better, f"{_on_slice(each)} {asked.get(each.id, '')}".strip()
    if more := len(weak[MOST_SLICES:]):
        yield False, f"It is also weak in {counted_as(more, 'other group')} of prompts."


def _on_slice(shown: ShownSlice) -> str:
    by = "people's votes" if shown.rests_on == "people" else "an AI judge's scores"
    return (
        f"In “{shown.name}” it wins {shown.win_rate.estimate:.0%} of"
        f" {counted_as(shown.pairs, 'comparison')}, against {shown.elsewhere.estimate:.0%}"
        f" elsewhere, by {by}."
    )


def _of_faults(gap: Excess | None, sentence: str) -> Iterator[Change]:
    """The sentence has a place for the challenger's share, and for the incumbent's."""
    if gap and (gap.lower > 0 or gap.upper < 0):
        yield gap.upper < 0, sentence.format(f"{gap.challenger:.1%}", f"{gap.incumbent:.1%}")


def _failures(verdict: Verdict) -> Iterator[Change]:
    gap = verdict.figures(FailureFigures).overall
    return _of_faults(gap, "It gives no answer {} of the time, against {}.")


def _acceptance(verdict: Verdict) -> Iterator[Change]:
    gap = verdict.figures(AcceptanceFigures).unaccepted
    failed = verdict.figures(FailureFigures).overall
    if gap and failed and (gap.challenger, gap.incumbent) == (failed.challenger, failed.incumbent):
        return iter(())  # the same answers again
    return _of_faults(gap, "{} of its answers are missing, refuse or fail a check, against {}.")


def _probes(verdict: Verdict) -> Iterator[Change]:
    for each in verdict.figures(ProbeFigures).probes:
        title = PROBES[each.probe].title.lower()
        gate = verdict.gate("probes")
        if not (gate and f"tests of {title}" in f"{gate.veto} {gate.warning}"):
            yield from _of_faults(
                each, f"It fails {{}} of the built-in tests of {title}, against {{}}."
            )


def _speed(verdict: Verdict) -> Iterator[Change]:
    gate, times = verdict.gate("latency"), verdict.figures(LatencyFigures).p95_total_ms
    if gate is None or times is None:
        return
    new, old = times.challenger, times.incumbent
    if new > old and "slower" in _complaint(gate):
        return
    if abs(new - old) >= NOTABLE_MS and max(new, old) >= NOTABLE_TIME * min(new, old):
        so_far = " so far" if gate.status == Status.PENDING or gate.waived else ""
        yield (
            new < old,
            f"It is {'faster' if new < old else 'slower'}{so_far}: 19 answers in 20 are done in"
            f" {new / 1000:.1f} s, against {old / 1000:.1f} s.",
        )


def _cost(verdict: Verdict) -> Iterator[Change]:
    if (ratio := verdict.costs.ratio) is None or ratio.estimate is None:
        return
    if (ratio.lower or 0) > 1 and ratio.estimate > 1.005:
        yield False, f"It costs {ratio.estimate - 1:,.0%} more."
    elif ratio.upper is not None and ratio.upper < 1 and ratio.estimate < 0.995:
        yield True, f"It costs {lower_bound(1 - ratio.estimate)} less."


MEASURES = {
    "failures": _failures,
    "acceptance": _acceptance,
    "probes": _probes,
    "latency": _speed,
    "cost": _cost,
}


def differences(verdict: Verdict, findings: FindingsReport) -> list[str]:
    """They are not called better or worse: a challenger can win in spite of one."""
    said = []
    for each in findings.differences:
        if each.more_in is None:
            continue
        if each.name == "Length":
            new, old = f"{each.challenger:,.0f}", f"{each.incumbent:,.0f}"
            fact = f"Its answers have {new} characters on average, against {old}."
            which = "the longer answer"
        else:
            trait = TRAITS.get(each.name, f"show {each.name.lower()}")
            fact = f"{each.challenger:.0%} of its answers {trait}, against {each.incumbent:.0%}."
            which = "such answers"
        said.append(fact + f" People vote {each.people_follow} {which}." * bool(each.people_follow))
    named = [each for each in findings.themes if not UNNAMED_THEME.fullmatch(each.name)]
    for theme in sorted(named, key=lambda each: -each.share.estimate)[:MOST_THEMES]:
        arm = verdict.challenger if theme.side == "challenger" else verdict.incumbent
        writer = theme.written_by + " (simulated)" * theme.simulated
        said.append(
            f"“{theme.name}” is more often true of {arm}: in {theme.share.estimate:.0%} of"
            f" comparisons, against {theme.other_share:.0%} the other way. This theme is"
            f" model-written, and counted, by {writer}."
        )
    return said
