"""A memo's content, as plain text. Its Markdown and its HTML are both made from this."""

from dataclasses import dataclass, field

from django.utils import timezone

from accounts.models import User
from common.addresses import public_url
from common.phrases import listed
from judging.findings.report import findings_report
from judging.models import Verdict
from judging.reports.memo import certainty, changes, money, recommendation, untested
from judging.reports.memo.examples import Example, examples_of


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    """Set in bold."""
    text: str = ""
    points: list[str] = field(default_factory=list)
    tone: str = ""


@dataclass(frozen=True)
class Memo:
    title: str
    dateline: str
    url: str
    warning: str
    sections: list[Section]
    examples: list[Example]


def memo_of(verdict: Verdict, viewer: User) -> Memo:
    """With what this viewer may see: a reader's has no examples, and no word from a prompt."""
    findings = findings_report(verdict, viewer)
    better, worse = changes.better_and_worse(verdict, findings)
    gaps = untested.gaps(verdict, findings)
    doubts = [*certainty.on_slices(findings), *certainty.doubts(verdict)]
    advice = recommendation.advice(verdict)
    is_open = verdict.decision == Verdict.Decision.PENDING or findings.status == "building"
    so_far = " so far" * is_open
    nothing = f"Nothing that was measured is clearly {{}}{so_far}."
    sections = [
        Section("Recommendation", advice.action, advice.reason, advice.rivals, advice.tone),
        Section("What it costs", *money.bill(verdict)),
        Section("What gets better", text="" if better else nothing.format("better"), points=better),
        Section("What gets worse", text="" if worse else nothing.format("worse"), points=worse),
        Section("How the answers differ", points=changes.differences(verdict, findings)),
        Section("What was not tested", points=gaps),
        Section("How sure it is", text=certainty.in_short(verdict), points=doubts),
    ]
    today = timezone.localdate()
    return Memo(
        title=f"{verdict.evaluation.workload}: {verdict.challenger} against {verdict.incumbent}",
        dateline=f"Unseat's verdict {verdict.pk}, as it stood on {today.day} {today:%B %Y}."
        f" Better and worse are said of {verdict.challenger}.",
        url=public_url(verdict.get_absolute_url()),
        warning=_simulated(verdict),
        sections=[each for each in sections if each.lead or each.text or each.points],
        examples=examples_of(verdict) if viewer.is_admin else [],
    )


def _simulated(verdict: Verdict) -> str:
    judge = verdict.evaluation.judge
    found = {
        "answers": verdict.challenger.simulated or verdict.incumbent.simulated,
        "judge's scores": judge is not None and judge.simulated,
        "votes": verdict.simulated_votes,
    }
    what = [name for name, is_simulated in found.items() if is_simulated]
    return f"This memo rests on simulated {listed(what)}." if what else ""
