"""The spend caps that a job's next call must fit under. They are read under the engine's lock."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet, Sum

from accounts.models import Token
from models_registry import spend
from models_registry.models import Call, Job
from unseat.shared.money import dollars


@dataclass
class Cap:
    holder: str
    usd: float
    spent: float
    reserved: float
    """The most that the calls in flight can add."""

    def has_room_for(self, usd: float) -> bool:
        return self.spent + self.reserved + usd <= self.usd

    def why_paused(self, next_call_usd: float) -> str:
        return (
            f"{self.holder} has spent {dollars(self.spent)} of its {dollars(self.usd)} spend cap,"
            f" and the next call could cost {dollars(next_call_usd)}. Raise the cap to go on."
        )


class RevokedToken(Cap):
    def has_room_for(self, usd: float) -> bool:
        return False

    def why_paused(self, next_call_usd: float) -> str:
        return "The token that started it was revoked."


def caps_on(job: Job, in_flight: QuerySet[Call]) -> list[Cap]:
    """That of its check token, which all the token's jobs share, if it has one; and its own."""
    assert job.spend_cap_usd is not None
    own = Cap("It", job.spend_cap_usd, spend.spent(job).usd, _reserved(in_flight.filter(job=job)))
    if job.check_token_id is None:
        return [own]
    token = Token.objects.filter(pk=job.check_token_id).first()
    if token is None or token.spend_cap_usd is None:
        return [RevokedToken("", 0, 0, 0)]
    # A cancelled check's calls have no job any more, but are still billed to it when they end.
    reserved = _reserved(in_flight.filter(Q(job__check_token_id=token.pk) | Q(job=None)))
    holder = f"The token “{token.name}”"
    return [Cap(holder, token.spend_cap_usd, spend.spent_by_token(token.pk), reserved), own]


def _reserved(calls: QuerySet[Call]) -> float:
    return calls.aggregate(usd=Sum("reserved_usd", default=0))["usd"]
