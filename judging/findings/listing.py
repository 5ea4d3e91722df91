"""A verdict's slices and themes as last worked out, and the pairs that each stands for."""

from django.db.models import F, Func, Q

from accounts.models import User
from judging.findings.figures import Listing, ShownSlice, ShownTheme
from judging.models import Slice, Theme, Verdict


def slices_and_themes(verdict: Verdict, viewer: User | None) -> Listing:
    """With the names that this viewer may see; for None, those that anyone may. Two queries."""
    rows = list(verdict.slices.defer("prompts"))
    ids = {row.key: slice_id(row.pk) for row in rows}
    slices = [
        ShownSlice(
            **row.figures | {"explained_by": ids.get(row.figures["explained_by"])},
            id=ids[row.key],
            name=row.name_for(viewer),
            source=row.source,
        )
        for row in rows
    ]
    slices.sort(key=lambda each: (not each.clearly_worse, each.win_rate.estimate, each.name))
    found = Theme.objects.filter(search__verdict=verdict).select_related("search__arm")
    themes = [
        ShownTheme(
            **row.figures,
            id=f"theme-{row.pk}",
            name=row.name_for(viewer),
            written_by=row.search.arm.name,
            simulated=row.search.arm.simulated,
        )
        for row in found.order_by("pk")
    ]
    return Listing(slices=slices, themes=themes)


def pair_filter(verdict: Verdict, finding_id: str) -> Q:
    """For a query of the verdict's pairs. An id that is unknown or gone matches none."""
    kind, pk = _parsed(finding_id)
    if kind == "theme":
        return Q(pk__in=Theme.objects.filter(pk=pk, search__verdict=verdict).values("pairs"))
    prompts = Func(F("prompts"), function="unnest")
    return Q(prompt__in=verdict.slices.filter(pk=pk).annotate(each=prompts).values("each"))


def slice_id(pk: int) -> str:
    return f"slice-{pk}"


def slice_with(verdict: Verdict, finding_id: str) -> Slice | None:
    kind, pk = _parsed(finding_id)
    return verdict.slices.filter(pk=pk).first() if kind == "slice" else None


def _parsed(finding_id: str) -> tuple[str, int]:
    kind, _, number = finding_id.partition("-")
    return kind, int(number[:18]) if kind in ("slice", "theme") and number.isdecimal() else 0
