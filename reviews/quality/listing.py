"""Finding votes and skips, for the pages and for REST."""

from django import forms
from django.db.models import QuerySet

from accounts.models import User
from reviews.models import Assignment, Evaluation, Kind, Tag, Vote
from reviews.quality import overlap
from reviews.reviewing.skips import every_skip

ANY = [("", "Any")]
LOOKUPS = {
    "reviewer": "reviewer",
    "evaluation": "pair__contest__evaluation",
    "pair": "pair",
    "kind": "kind",
}


class ReviewFilter(forms.Form):
    reviewer = forms.ModelChoiceField(
        User.objects.order_by("username"), required=False, empty_label="Anyone"
    )
    evaluation = forms.ModelChoiceField(
        Evaluation.objects.filter(is_check=False).order_by("-pk"), required=False, empty_label="Any"
    )


class SkipFilter(ReviewFilter):
    def skips(self) -> QuerySet[Assignment]:
        """Newest first; none if a filter is invalid."""
        if not self.is_valid():
            return Assignment.objects.none()
        skips = every_skip().order_by("-expires_at")
        if reviewer := self.cleaned_data["reviewer"]:
            skips = skips.filter(reviewer=reviewer)
        if evaluation := self.cleaned_data["evaluation"]:
            skips = skips.filter(contest__evaluation=evaluation)
        return skips


class VoteFilter(ReviewFilter):
    pair = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
    tag = forms.ChoiceField(label="Reason", choices=ANY + Tag.choices, required=False)
    kind = forms.ChoiceField(choices=ANY + Kind.choices, required=False)
    noted = forms.BooleanField(label="With a note", required=False)
    disputed = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def votes(self) -> QuerySet[Vote]:
        """Newest first; none if a filter is invalid."""
        if not self.is_valid():
            return Vote.objects.none()
        given = self.cleaned_data
        votes = Vote.objects.filter(**{LOOKUPS[n]: given[n] for n in LOOKUPS if given[n]})
        if not (given["evaluation"] or given["pair"]):
            votes = votes.filter(original=None)  # a restarted contest has copies of earlier votes
        if given["tag"]:
            votes = votes.filter(tags__contains=[given["tag"]])
        if given["noted"]:
            votes = votes.exclude(note="")
        if given["disputed"]:
            votes = votes.opinions().filter(pair__in=overlap.disputed_pairs())
        return votes.order_by("-pk")
