"""The steps that `compare`, `evaluate` and `check` share, from a file and arms to a result."""

from collections.abc import Callable
from typing import Any

from unseat import importing
from unseat.client import Client
from unseat.errors import Conflict, Stopped, TimedOut
from unseat.files import Upload
from unseat.polling import Polling
from unseat.records import Arm, Evaluation, Json, Proposal, Workload
from unseat.shared.plan_table import plan_table
from unseat.terminal import Progress


def workload_for(
    client: Client,
    name: str | None,
    file: Upload,
    privacy: str,
    incumbent: Arm,
    *,
    ask: importing.Ask | None = None,
    **options: Any,
) -> Workload:
    """A workload with this incumbent, set to the file's prompts. `options` are an import's."""
    options = importing.with_rewriter(options, privacy, incumbent["id"])
    replay_set = importing.upload(client, file, privacy, ask=ask, **options)["id"]
    stem = file.stem[:80]
    names = [name] if name else [stem, *(f"{stem} ({number})" for number in range(2, 1000))]
    for candidate in names:
        found = client.workload_named(candidate)
        if found is None:
            body = {"name": candidate, "incumbent": incumbent["id"], "replay_set": replay_set}
            return client.post("workloads/", **body)
        if found["incumbent"] != incumbent["id"]:
            continue
        if found["replay_set"] == replay_set:
            return found
        if name:  # only a workload that was asked for by name is pointed at other prompts
            return client.patch(f"workloads/{found['id']}/", replay_set=replay_set)
    raise Conflict(f"The default of the workload “{names[0]}” is not {incumbent['name']}.")


def within(proposal: Proposal, budget: float | None, votes: int | None) -> Proposal:
    """The proposal, to be fitted to those of these limits that are given."""
    limited = proposal.copy()
    if budget is not None:
        limited["budget"] = budget
    if votes is not None:
        limited["votes"] = votes
    return limited


def plan_in_words(plan: Json) -> str:
    reused = f", reusing about {plan['answers_reused']:,} answers" if plan["answers_reused"] else ""
    lines = [
        f"{plan['prompts']:,} prompts: {plan['calls_at_once']:,} calls at the start{reused}.",
        "",
    ]
    heads = (f"{name} ({plan[name]['win_rate']:.0%})" for name in ("clear", "close"))
    for label, clear, close in [("If the contest is", *heads), *plan_table(plan)]:
        lines.append(f"  {'  ' * label.islower() + label:<22}{clear:>13}{close:>13}")
    return "\n".join([*lines, "", *plan.get("limits", []), *plan["notes"]])


def start_in_words(evaluation: Evaluation) -> str:
    started = f"Evaluation {evaluation['id']} has started: {evaluation['url']}"
    needs_people = evaluation["policy"]["decided_by"] == "humans"
    return f"{started}\nReview at {evaluation['review_url']}" if needs_people else started


def is_answered(evaluation: Evaluation) -> bool:
    answers = evaluation["answers"]
    return evaluation["status"] == "running" and answers["done"] == answers["total"]


def is_decided(client: Client, evaluation_id: int) -> bool:
    return not client.get("verdicts/", evaluation=evaluation_id, decision="pending")["results"]


def follow(
    client: Client,
    evaluation_id: int,
    *,
    until: Callable[[Evaluation], bool] = lambda _: False,
    timeout: float | None = None,
    look: Callable[[], Any] | None = None,
) -> Evaluation:
    """Show a progress bar until the evaluation has finished, or `until` holds.

    `look` fetches the evaluation, for a caller whose token may not do so directly.
    """
    polling = Polling()
    with Progress() as progress:
        while True:
            evaluation: Evaluation = look() if look else client.evaluation(evaluation_id)
            status, see = evaluation["status"], f"See {evaluation['url']}"
            progress.tell(evaluation["waiting_on"], evaluation["warnings"])
            progress.update("Answers", **evaluation["answers"])
            if status == "finished" or until(evaluation):
                return evaluation
            if status in ("paused", "cancelled"):
                raise Stopped(f"The evaluation was {status}. {evaluation['reason']}\n{see}")
            if timeout is not None and polling.waited > timeout:
                raise TimedOut(f"The evaluation had not finished after {timeout:g} seconds. {see}")
            polling.pause()
