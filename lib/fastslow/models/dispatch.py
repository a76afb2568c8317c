"""Keep a limited number of requests in flight, within a spending cap, and lose no reply on the way out."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from fastslow.models.completions import EndpointError
from fastslow.models.forms import FAILURES, Conversation, Reply, Request, resume

GIVE_UP_AFTER = 40  # failures in a row, each already retried


@dataclass
class Budget:
    cap: float | None
    spent: float = 0.0
    dearest: float | None = None

    def allows(self, requests: int) -> bool:
        """Whether this many more replies fit, if each costs as much as the dearest so far."""
        if self.cap is None:
            return True
        return requests == 1 if self.dearest is None else self.spent + requests * self.dearest <= self.cap * (1 + 1e-9)

    def charge(self, reply: Reply) -> None:
        if reply.cost is not None:
            self.spent += reply.cost
            self.dearest = max(self.dearest or 0.0, reply.cost)
        elif self.cap is not None and reply.status in ("ok", "truncated"):
            raise EndpointError(
                "max_cost cannot be kept, because this endpoint reports no cost. "
                "Give prices=(input, output) per million tokens; the endpoint must then report token counts."
            )


def dispatch(
    conversations: Iterable[Conversation],
    call: Callable[[Request], Reply],
    concurrency: int,
    budget: Budget,
    stopping: threading.Event,
) -> None:
    waiting = ((conversation, request) for conversation in conversations if (request := next(conversation, None)))
    ready: deque[tuple[Conversation, Request]] = deque()
    flying: dict[Future[Reply], Conversation] = {}
    failures = 0
    with ThreadPoolExecutor(concurrency) as pool:
        try:
            while True:
                # Twice as many conversations as requests keep every slot busy to the end.
                while len(ready) + len(flying) < 2 * concurrency and (new := next(waiting, None)):
                    ready.append(new)
                while ready and len(flying) < concurrency and budget.allows(len(flying) + 1):
                    conversation, request = ready.popleft()
                    flying[pool.submit(call, request)] = conversation
                if not flying:
                    break
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    conversation, reply = flying.pop(future), future.result()
                    if following := resume(conversation, reply):
                        ready.append((conversation, following))
                    budget.charge(reply)
                    failures = failures + 1 if reply.status in FAILURES else 0
                    if failures == GIVE_UP_AFTER:
                        raise EndpointError(
                            f"{failures} requests in a row failed, the last with {reply.status}. {reply.text} "
                            "Finished replies are stored: run again to continue."
                        )
        finally:
            # Replies on their way are paid for, so store them whatever has stopped the run.
            stopping.set()
            for future, conversation in flying.items():
                if not future.exception():
                    resume(conversation, future.result())
                    budget.spent += future.result().cost or 0
    if ready:
        raise EndpointError(
            f"Stopped at the spending cap: {budget.spent:.4g} spent of max_cost={budget.cap}. "
            "Finished replies are stored: to continue, run the command again or give another cap."
        )
