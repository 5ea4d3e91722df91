"""The tool loop: each turn is an engine call that carries the conversation so far."""

from dataclasses import replace

from benchmark_hub.models import BenchmarkResult, BenchmarkRun, HubSettings
from benchmark_hub.settings import networks
from benchmark_hub.tools.definitions import MOST_TURNS
from models_registry import jobs
from models_registry.wire.types import Message, Outcome, Request
from reviews.arm_requests import request_for

TURN = "benchmark-turn"
MOST_CALLS_A_TURN = 5
MOST_AT_ONCE = 8  # turns, so that the search service is not flooded
TOO_MANY = f"Error: only {MOST_CALLS_A_TURN} tool calls are run in one turn."
LAST_TURN = "There are no more tool calls. Give your final answer now."


@jobs.builds(TURN)
def turn_requests(call_ids: list[int]) -> dict[int, Request]:
    results = BenchmarkResult.objects.filter(call__in=call_ids).prefetch_related("steps")
    requests = {}
    for result in results.select_related("prompt", "run__arm"):
        assert result.call_id
        first = request_for(result.prompt, result.run.arm.system_prompt)
        later = [message for step in result.steps.all() for message in step.messages]
        requests[result.call_id] = replace(first, messages=[*first.messages, *later])
    return requests


def wants_tools(result: BenchmarkResult) -> bool:
    reply, turns = result.reply, 1 + len(result.steps.all())
    return reply.outcome == Outcome.OK and bool(reply.tool_calls) and turns < MOST_TURNS


def use_tools(
    run: BenchmarkRun, results: list[BenchmarkResult]
) -> dict[BenchmarkResult, list[Message]]:
    """Run the tools that the first of these replies asked for. Gives what each next turn adds."""
    from benchmark_hub.tools.web import SearchDown, Web

    turns = [(result, result.reply) for result in results[:MOST_AT_ONCE]]
    settings = HubSettings.current()
    # A run that began with search follows the service to a corrected address.
    search_url = run.search_url and (settings.search_url or run.search_url)
    web = Web(search_url, networks(settings.private_networks))
    try:
        tool_calls = [
            use for _, reply in turns for use in (reply.tool_calls or [])[:MOST_CALLS_A_TURN]
        ]
        outputs = iter(web.use(tool_calls))
    except SearchDown as error:
        reason = f"The search service failed. {error} Check that it allows JSON, then resume."
        jobs.pause(run.job, reason)
        return {}
    added = {}
    for result, reply in turns:
        reply_message: Message = {
            "role": "assistant",
            "content": reply.text,
            "tool_calls": reply.tool_calls,
        }
        if result.call and result.call.provider_state is not None:
            reply_message["provider_state"] = result.call.provider_state
        added[result] = [reply_message] + [
            {
                "role": "tool",
                "tool_call_id": use["id"],
                "content": next(outputs) if place < MOST_CALLS_A_TURN else TOO_MANY,
            }
            for place, use in enumerate(reply.tool_calls or [])
        ]
        if len(result.steps.all()) + 2 == MOST_TURNS:
            added[result].append({"role": "user", "content": LAST_TURN})
    return added
