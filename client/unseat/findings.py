"""Where a challenger loses and why: waiting for a verdict's findings, and putting them in words."""

from unseat.client import Client
from unseat.errors import TimedOut
from unseat.polling import Polling
from unseat.records import Json
from unseat.terminal import printable, say

BASES = {"people": "people's votes", "judge": "the judge's scores"}
RATE = "{estimate:.0%} ({lower:.0%} to {upper:.0%})"


def findings_of(client: Client, verdict_id: int, timeout: float | None = None) -> Json:
    """As REST gives them, once they are up to date."""
    polling, told = Polling(), set[str]()
    while (found := client.get(f"verdicts/{verdict_id}/findings/"))["status"] != "ready":
        if timeout is not None and polling.waited >= timeout:
            raise TimedOut("The findings are still being worked out. Ask again later.")
        for note in {*found["notes"]} - told:
            told.add(note)
            say(note)
        polling.pause()
    return found


def in_words(found: Json) -> str:
    leading = [each for each in found["slices"] if not each["explained_by"]]
    weak = [_weak(each) for each in leading if each["clearly_worse"]]
    nothing = "No slice is clearly worse." if leading else "Too few pairs are scored to slice."
    sections = {
        "Where it loses": weak or [nothing],
        "Asked of people": list(map(_confirmation, found["confirmations"])),
        "How the answers differ, challenger against default": list(
            map(_difference, found["differences"])
        ),
        "Themes, model-written": list(map(_theme, found["themes"])),
        "All slices": list(map(_slice, found["slices"])),
        "Notes": found["notes"],
    }
    return "\n\n".join(
        "\n  ".join([title, *(printable(" ".join(line.splitlines())) for line in lines)])
        for title, lines in sections.items()
        if lines
    )


def _weak(weak: Json) -> str:
    return (
        f"{weak['name']}: it wins {weak['win_rate']['estimate']:.0%} of {weak['pairs']:,} pairs,"
        f" and {weak['elsewhere']['estimate']:.0%} elsewhere, by {BASES[weak['rests_on']]}"
    )


def _confirmation(asked: Json) -> str:
    votes = f"{asked['win_rate']['n']} of {asked['votes_asked']} votes"
    return f"{asked['name']}: {asked['status'].replace('_', ' ')}, with {votes}"


def _difference(measure: Json) -> str:
    form, unit = (",.0f", " characters") if measure["name"] == "Length" else (".0%", "")
    said = f"{measure['name']}: {measure['challenger']:{form}} against"
    said += f" {measure['incumbent']:{form}}{unit}"
    for basis, follows in (("people", "people_follow"), ("judge", "judge_follows")):
        if measure[follows]:
            verb = "favour" if measure[follows] == "for" else "go against"
            points = measure[f"by_{basis}"]["estimate"] * 100
            said += f"; {BASES[basis]} {verb} it ({points:+.0f} points)"
    return said


def _theme(theme: Json) -> str:
    share, simulated = RATE.format(**theme["share"]), " (simulated)" * theme["simulated"]
    side = "challenger" if theme["side"] == "challenger" else "default"
    return f"{theme['name']}: more in the {side}, in {share} of pairs{simulated}"


def _slice(row: Json) -> str:
    mark = " (clearly worse)" * row["clearly_worse"] + " (clearly better)" * row["clearly_better"]
    rate = RATE.format(**row["win_rate"])
    return f"{rate:>19} of {row['pairs']:>6,} by {row['rests_on']:<7} {row['name']}{mark}"
