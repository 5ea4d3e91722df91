"""Answering the installation's calls to this process's functions. The server never runs them."""

import atexit
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from typing import TYPE_CHECKING

from unseat.client import Client
from unseat.contestants import AnyContestant, Contestant, arm_for, whole
from unseat.errors import Stopped, Unreachable, UnseatError
from unseat.functions.names import InFile
from unseat.records import Arm, Json
from unseat.terminal import say

if TYPE_CHECKING:  # these are slow to import, and most commands need no function
    from unseat.functions.loading import Function
    from unseat.functions.running import Runner

BATCH_WAIT = 0.01  # seconds to wait for more results, so that they are sent together
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0  # seconds between asking for calls, when there are none
LAST_CALLS_WAIT = 10  # seconds for the calls under way, on stopping
MOST_TRACEBACKS = 3  # to print


class Serving:
    """The functions among some contestants. Making it loads them, before anything is stored."""

    def __init__(self, contestants: Iterable[AnyContestant]) -> None:
        self._loaded: dict[object, Function] = {}
        self.by_arm: dict[int, Function] = {}
        self.is_decided = False
        self._process = str(uuid.uuid4())
        self._evaluation: int | None = None
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._failure: UnseatError | None = None
        self._said: set[str] = set()
        self._errors: set[tuple[str, str]] = set()
        self._load([whole(each) for each in contestants])

    def function_of(self, contestant: AnyContestant) -> "Function | None":
        return self._loaded.get(_key(whole(contestant)))

    def arm_for(self, client: Client, contestant: AnyContestant) -> Arm:
        """As `contestants.arm_for`. If it is a function, it will be served."""
        function = self.function_of(contestant)
        arm = arm_for(client, contestant, function_name=function.name if function else None)
        if function:
            self.by_arm[arm["id"]] = function
        return arm

    def assign(self, arms: Iterable[tuple[int, AnyContestant | None]]) -> None:
        """Serve these arms and no others, as far as they are functions that it has loaded."""
        found = {arm: self.function_of(contestant) for arm, contestant in arms if contestant}
        self.by_arm = {arm: function for arm, function in found.items() if function}

    @property
    def code(self) -> dict[str, str]:
        """For a proposal, so that no other code answers in its evaluation."""
        return {str(arm): function.code for arm, function in self.by_arm.items()}

    def start(self, client: Client, evaluation: int | None = None) -> None:
        """Serve in the background: that evaluation until it ends, or else whatever asks."""
        if not self.by_arm:
            return
        from unseat.functions.running import Runner

        self._client, self._evaluation, runner = client, evaluation, Runner(self._show_error)
        self._stopping.clear()
        self._turn(runner)  # so that whoever looks next finds it served
        run = copy_context().run  # which keeps it as silent as its caller
        self._thread = threading.Thread(target=run, args=(self._serve, runner), daemon=True)
        self._thread.start()
        atexit.register(self._leave)

    def stop(self) -> None:
        """Hand in the answers under way, and free the other calls for the next process."""
        atexit.unregister(self._leave)
        self._stopping.set()
        if self._thread:
            self._thread.join()

    @contextmanager
    def running(self, client: Client, evaluation: int | None = None) -> Iterator[None]:
        try:
            self.start(client, evaluation)
            yield
        finally:
            self.stop()

    def raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def _leave(self) -> None:
        is_needed = not (self.is_decided or self._stopping.is_set() or self._failure)
        self.stop()
        if is_needed:
            say(
                f"Evaluation {self._evaluation} will wait for any further answers of its functions."
            )

    def _load(self, contestants: list[Contestant]) -> None:
        targets = {_key(each): each.target for each in contestants}
        functions = {k: t for k, t in targets.items() if callable(t) or isinstance(t, InFile)}
        if not functions:
            return
        from unseat.functions.files import require_apart
        from unseat.functions.loading import load

        for key, target in functions.items():
            function, taken = load(target), {each.name for each in self._loaded.values()}
            # Two lambdas, or two closures of one function, are still two arms.
            names = [function.name, *(f"{function.name} ({n + 2})" for n in range(len(taken)))]
            self._loaded[key] = replace(function, name=next(n for n in names if n not in taken))
        for function in self._loaded.values():
            require_apart(function.sources, function.name)

    def _serve(self, runner: "Runner") -> None:
        pause = SHORTEST_PAUSE
        try:
            while not self._stopping.is_set():
                runner.wait(pause, BATCH_WAIT)
                try:
                    pause = (
                        SHORTEST_PAUSE if self._turn(runner) else min(pause * 1.5, LONGEST_PAUSE)
                    )
                except UnseatError as error:
                    if type(error) not in (Unreachable, UnseatError):  # no try would do better
                        raise
                    self._say_once(f"{error}\nThe answers are kept, and it is asked again.")
                    self._stopping.wait(LONGEST_PAUSE)
        except UnseatError as error:
            self._failure = error
            say(str(error))
        finally:
            with suppress(UnseatError):
                self._hand_in_the_rest(runner)
            runner.close()

    def _turn(self, runner: "Runner") -> bool:
        """Hand in results and start new calls. Returns whether there were any of either."""
        results, running = runner.to_send()
        offered = [{"arm": arm, "code": function.code} for arm, function in self.by_arm.items()]
        answer = self._post(functions=offered, replies=results, running=running)
        runner.forget(results)
        if answer["calls"]:
            self._require_unedited()
        for call in answer["calls"]:
            runner.start(self.by_arm[call["arm"]], call)
        for note in answer["notes"]:
            self._say_once(note)
        if answer["status"] in ("finished", "cancelled") and not (answer["calls"] or running):
            self._stopping.set()
        return bool(results or answer["calls"])

    def _require_unedited(self) -> None:
        for function in self.by_arm.values():
            if function.was_edited():
                raise Stopped(
                    f"{function.name}, or something that it uses, has been redefined, so it answers"
                    f" no more in evaluation {self._evaluation}. Compare again for the new code."
                )

    def _hand_in_the_rest(self, runner: "Runner") -> None:
        """After a failure they are dropped, since edited code may have given them."""
        deadline = time.monotonic() + LAST_CALLS_WAIT
        while True:
            results, running = ({}, []) if self._failure else runner.to_send()
            is_last = not running or time.monotonic() > deadline
            self._post(functions=[], replies=results, running=running, is_last=is_last)
            runner.forget(results)
            if is_last:
                return
            self._say_once(
                f"Stopping once the calls under way end, or in {LAST_CALLS_WAIT} seconds."
            )
            runner.wait(LONGEST_PAUSE, BATCH_WAIT)

    def _post(self, **body: object) -> Json:
        if body["replies"]:
            self._require_unedited()
        evaluation = None if self._failure else self._evaluation  # which may have been deleted
        body |= {"process": self._process, "evaluation": evaluation}
        return self._client.post("function-calls/", **body)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text)

    def _show_error(self, function: "Function", result: Json) -> None:
        kind = function.name, result["error"].partition(":")[0]
        if kind not in self._errors and len(self._errors) < MOST_TRACEBACKS:
            self._errors.add(kind)
            say(f"{function.name} failed on a prompt.\n{result.get('traceback', result['error'])}")


def _key(contestant: Contestant) -> object:
    """A callable need not be hashable."""
    target = contestant.target
    return target if isinstance(target, str | InFile) else id(target)
