"""`unseat.compare`: from prompts and contestants to verdicts, in a script or a notebook."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, Self, get_args

from unseat import contests, records
from unseat.client import Client
from unseat.contestants import AnyContestant, arm_for
from unseat.errors import BadInput, TimedOut
from unseat.importing import as_fields
from unseat.prompts import Prompts, as_upload
from unseat.records import Json, Privacy
from unseat.serving import Serving
from unseat.shared import policy_presets
from unseat.shared.import_options import OPTIONS
from unseat.terminal import say, silenced
from unseat.verdicts import NO_MATH, Verdict, link


def compare(
    prompts: Prompts,
    *,
    incumbent: AnyContestant,
    challengers: AnyContestant | Iterable[AnyContestant],
    privacy: Privacy,
    judge: AnyContestant | None = None,
    policy: Mapping[str, Any] | None = None,
    quick: bool = False,
    budget: float | None = None,
    votes: int | None = None,
    workload: str | None = None,
    import_options: Mapping[str, Any] | None = None,
    progress: bool = True,
    client: Client | None = None,
) -> "Comparison":
    """Start an evaluation of the challengers against the default. It asks nothing first.

    Functions run in this process, in the background, until the evaluation or the process ends.

    Args:
        prompts: A file's path, a DataFrame, or a list of texts, of conversations or of rows.
        incumbent: PROVIDER/MODEL, one of your models, an address, a function or a `Contestant`.
        challengers: One or several of the same.
        privacy: `keep`, `scrub` or `rebuild`: what happens to private data in the prompts.
        judge: An LLM judge. It decides alone with `policy={"decided_by": "judge"}`.
        policy: The policy's fields that differ from the workload's, such as `spend_cap_usd`.
        quick: No probes, and no week of latency samples.
        budget: A spend cap in USD. The plan gives up what it must to fit, and says what.
        votes: The most votes to ask people for.
        workload: The workload to use or make. By default it is named after the prompts.
        import_options: How to read the prompts, such as `{"prompt_column": "question"}`.
        progress: Whether to show the plan, notes and progress bars, on standard error.
        client: By default, one for `UNSEAT_URL` and `UNSEAT_TOKEN`, or the local installation.
    """
    if privacy not in get_args(Privacy):
        raise BadInput(f"privacy is {privacy!r}. Choose from: {', '.join(get_args(Privacy))}.")
    options = dict(import_options or {})
    if unknown := [name for name in options if name not in OPTIONS]:
        raise BadInput(f"“{unknown[0]}” is no import option. Choose from: {', '.join(OPTIONS)}.")
    if isinstance(challengers, str) or not isinstance(challengers, Iterable):
        challengers = [challengers]
    file, challengers = as_upload(prompts), list(challengers)
    serving, client = Serving([incumbent, *challengers]), client or Client()
    with silenced(not progress):
        default = serving.arm_for(client, incumbent)
        proposal: records.Proposal = {
            "challengers": [serving.arm_for(client, each)["id"] for each in challengers],
            "judge": arm_for(client, judge)["id"] if judge else None,
            "policy": (policy_presets.QUICK if quick else {}) | dict(policy or {}),
            "workload": contests.workload_for(
                client, workload, file, privacy, default, **as_fields(client, options)
            )["id"],
            "code": serving.code,
        }
        proposal = contests.within(proposal, budget, votes)
        if progress:
            say(contests.plan_in_words(client.plan(proposal)))
        evaluation = client.start(proposal)
        say(contests.start_in_words(evaluation))
        serving.start(client, evaluation["id"])
    comparison = Comparison(evaluation["id"], client=client, progress=progress)
    comparison._serving = serving
    return comparison


class Comparison:
    """An evaluation, by its id. It runs on the installation, and outlasts this object."""

    def __init__(self, id: int, *, client: Client | None = None, progress: bool = True) -> None:
        self.id = id
        self.client = client or Client()
        self._progress = progress
        self._serving = Serving([])
        evaluation = self.evaluation
        self.url = evaluation["url"]
        self.review_url = evaluation["review_url"]

    @property
    def evaluation(self) -> records.Evaluation:
        """Its status, progress and spend, as they are now."""
        return self.client.evaluation(self.id)

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each challenger, in their order, as they are now."""
        found = self.client.each("verdicts/", evaluation=self.id)
        return [Verdict(self.client, each) for each in sorted(found, key=lambda each: each["id"])]

    def wait(self, timeout: float | None = None) -> Self:
        """Until every challenger has a decision.

        Raises `Stopped` if the evaluation is paused or cancelled first, and `TimedOut` after
        `timeout` seconds. Neither that nor an interrupt stops the evaluation.
        """
        try:
            with silenced(not self._progress):
                contests.follow(self.client, self.id, until=self._is_decided, timeout=timeout)
        except TimedOut as error:
            raise TimedOut("\n".join([str(error), *(v.summary for v in self.verdicts)])) from None
        return self

    def resume(self, **changes: Any) -> Self:
        """Go on after a pause, with a new `spend_cap_usd`, `vote_cap` or `cost_route` if given."""
        self.client.post(f"evaluations/{self.id}/resume/", **changes)
        return self

    def cancel(self) -> None:
        """Stop for good. Its answers stay, and later evaluations reuse them."""
        self.client.cancel(self.id)

    def pairs(self) -> list[Json]:
        """Those of every verdict, each with its `challenger_name`."""
        return [
            {"challenger_name": verdict.challenger, **pair}
            for verdict in self.verdicts
            for pair in verdict.pairs()
        ]

    def answers(self) -> list[Json]:
        """Every finished answer, with its model, outcome, timing and tokens."""
        rows = self.client.rows(f"evaluations/{self.id}/answers/")
        names = {arm: self.client.arm(arm)["name"] for arm in {row["arm"] for row in rows}}
        return [{"arm_name": names[row["arm"]], **row} for row in rows]

    def _is_decided(self, _: records.Evaluation) -> bool:
        self._serving.raise_if_failed()
        self._serving.is_decided = contests.is_decided(self.client, self.id)
        return self._serving.is_decided

    def __repr__(self) -> str:
        return f"<Comparison {self.id}: {self.url}>"

    def _repr_html_(self) -> str:
        evaluation = self.evaluation
        answers = "{done:,} of {total:,} answers".format(**evaluation["answers"])
        state = f"is {evaluation['status']}, with {answers}. {evaluation['reason']}"
        if evaluation["status"] == "running" and evaluation["policy"]["decided_by"] == "humans":
            review = link(self.review_url, "Review its pairs")
        else:
            review = ""
        title = link(self.url, f"Evaluation {self.id}")
        verdicts = "".join(verdict._repr_html_() for verdict in self.verdicts)
        return f'<p class="{NO_MATH}">{title} {escape(state)} {review}</p>{verdicts}'
