"""The one runner: it follows a strategy for each item, asks only for what is not stored, and stores each call.

A strategy is a generator. It yields a `Step`, is sent that step's result, and in the end returns what it found.
It is replayed from the store before anything is asked, so the same results must always lead it to the same steps.
"""

import sys
import time
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from tqdm import tqdm

from fastslow.models import Endpoint, Model
from fastslow.models.completions import EndpointError
from fastslow.models.forms import FAILURES, REPLIED, Conversation, Reply, Request
from fastslow.store import Entry, NotStored, Put, Row, digest

Exchange = Generator[Request, Reply, Row]  # a step's requests, and then the result to store


def as_row(reply: Reply) -> Row:
    """A reply as it is stored."""
    row = {field.name: getattr(reply, field.name) for field in fields(reply)}
    return row | {"reasoning": reply.reasoning or None}


def as_reply(row: Row) -> Reply:
    """A stored reply as a back end gave it."""
    return Reply(**{field.name: row[field.name] for field in fields(Reply) if row.get(field.name) is not None})


@dataclass(frozen=True)
class Step:
    """One stored result, and the calls that make it. Nothing is loaded unless they have to be made."""

    entry: Entry
    identity: str
    calls: Callable[[], Exchange]

    @classmethod
    def of_one_call(cls, entry: Entry, identity: str, request: Callable[[], Request]) -> Step:
        """A step whose result is the reply to one request."""

        def calls() -> Exchange:
            return as_row((yield request()))

        return cls(entry, identity, calls)


# A strategy is given a subject, which is an item or its id, and returns what it found.
type StepStrategy[Subject, Found] = Callable[[Subject], Generator[Step, Row, Found]]


class Runner[Subject, Found]:
    """Runs one strategy on one model. `entries` are all those that its steps are stored in."""

    def __init__(self, model: Model, entries: Sequence[Entry], strategy: StepStrategy[Subject, Found]) -> None:
        self.model, self.strategy = model, strategy
        fingerprint = model.fingerprint()
        self.entries = {entry.address: replace(entry, fingerprint=fingerprint) for entry in entries}
        for entry in self.entries.values():
            entry.mark_latest()
        self.reused: dict[tuple[str, str], Row] = {}
        self.new: dict[tuple[str, str], Row] = {}
        # A server's context can be raised, so a prompt that was too long for it is tried again.
        self.retried = {"too_long"} if isinstance(model, Endpoint) else set()
        self._read()

    def _read(self) -> None:
        self.stored = {address: entry.read() for address, entry in self.entries.items()}

    def result_of(self, step: Step) -> Row | None:
        """The step's result, if this run has made it or the store has it."""
        place = (step.entry.address, step.identity)
        if place in self.new:
            return self.new[place]
        row = self.stored[step.entry.address].get(step.identity)
        if row is None or row.get("status") in self.retried:
            return None
        self.reused[place] = row
        return row

    def _replay[Key](self, items: Mapping[Key, Subject]) -> tuple[dict[Key, Found], dict[Key, Step]]:
        """What the strategy finds where every step is stored, and for the other items the first step that is not."""
        found, waiting = {}, {}
        for key, item in items.items():
            steps = self.strategy(item)
            try:
                step = next(steps)
                while (row := self.result_of(step)) is not None:
                    step = steps.send(row)
                waiting[key] = step
            except StopIteration as finished:
                found[key] = finished.value
        return found, waiting

    def run[Key](self, items: Mapping[Key, Subject], progress: bool = True) -> dict[Key, Found]:
        """What the strategy finds for each item. A failed request is not stored, and its step gets its status."""
        found, waiting = self._replay(items)
        if waiting:
            try:
                found |= self._complete({key: items[key] for key in waiting}, list(waiting.values()), progress)
            except EndpointError, NotStored:
                # Stored results stand, unless more is missing than a second try at what was too long.
                self.retried, self.new = set(), {}
                self._read()
                found, waiting = self._replay(items)
                if waiting:
                    raise
        self._say_what_was_reused()
        return found

    def _complete[Key](self, items: Mapping[Key, Subject], first_steps: list[Step], progress: bool) -> dict[Key, Found]:
        self.entries[first_steps[0].entry.address].check_not_frozen()
        for step in first_steps:
            self.check(next(step.calls()))  # so that missing data shows before the model loads
        with ExitStack() as stack:
            session = _Session(self, stack)
            self._read()  # another process may have done the work while this one waited for the locks
            found, waiting = self._replay(items)
            if not waiting:
                return found
            session.details |= self.model.made()
            bar = stack.enter_context(tqdm(total=len(waiting), unit="item", disable=not progress, mininterval=1))

            def conversation(key: Key) -> Conversation:
                steps = self.strategy(items[key])
                try:
                    step = next(steps)
                    while True:
                        step = steps.send(self.result_of(step) or (yield from session.make(step)))
                except StopIteration as finished:
                    found[key] = finished.value
                    bar.update()

            self.model.converse(map(conversation, waiting))
            session.drop_finished_calls()
        return found

    def check(self, request: Request) -> Request:
        """The request, if the model can honour it."""
        if reason := self.model.unsupported(request):
            raise ValueError(reason)
        return request

    def _say_what_was_reused(self) -> None:
        name, reused = self.model.name, self.reused
        unchecked = sum(self.entries[address].is_unchecked(row) for (address, _), row in reused.items())
        if isinstance(self.model, Endpoint) or unchecked:
            note = f" Of those reused, {unchecked:,} have no record of how the model was set up." if unchecked else ""
            print(f"{name}: {len(reused):,} stored replies reused, {len(self.new):,} asked for.{note}", file=sys.stderr)
        before, now = _served(reused), _served(self.new)
        if before and now and not before & now:
            warnings.warn(
                f"The stored replies of {name} came from {', '.join(sorted(before))}, but the new ones from "
                f"{', '.join(sorted(now))}. To keep them apart, use another seed or FASTSLOW_RESULTS folder.",
                stacklevel=4,
            )

    def provenance(self) -> Row:
        """How the results that this run used were made, for a report's methods."""
        rows = [*self.reused.values(), *self.new.values()]
        made = {id(row["made"]): row["made"] for row in rows if row.get("made")}
        sent = {name: value for row in rows for name, value in (row.get("sent") or {}).items()}
        distinct = {digest(each): each for each in made.values()}
        return {"made": list(distinct.values()), "reused": len(self.reused), "sent": sent}


def _served(rows: Mapping[Any, Row]) -> set[str]:
    """The models that a server named in its replies."""
    return {row["served_by"].partition(" ")[0] for row in rows.values() if row.get("served_by")}


class _Session:
    """The part of a run that holds the locks and asks the model."""

    def __init__(self, runner: Runner, stack: ExitStack) -> None:
        self.runner, self.stack = runner, stack
        self.details: Row = {}
        self.put = {address: self._writing(entry) for address, entry in runner.entries.items()}
        self.put_call: dict[str, Put] = {}
        self.clock: float | None = None

    def _writing(self, entry: Entry) -> Put:
        return self.stack.enter_context(entry.writing(self.runner.model.packages, self.details))

    def _calls_entry(self, address: str) -> Entry:
        """Where the calls of unfinished steps are kept, so that none is paid for twice."""
        entry = self.runner.entries[address]
        return replace(entry, key=entry.key | {"unfinished": True})

    @cached_property
    def _kept_calls(self) -> dict[str, dict[str, Row]]:
        return {address: self._calls_entry(address).read() for address in self.runner.entries}

    def _keep_call(self, step: Step, identity: str, reply: Reply) -> None:
        address = step.entry.address
        if address not in self.put_call:
            self.put_call[address] = self._writing(self._calls_entry(address))
        self._kept_calls[address][identity] = self.put_call[address](identity, as_row(reply) | {"step": step.identity})

    def drop_finished_calls(self) -> None:
        """Delete the calls that were kept, once every step that they belong to is stored."""
        for address, calls in self._kept_calls.items():
            if calls and {call["step"] for call in calls.values()} <= self.runner.entries[address].read().keys():
                self._calls_entry(address).delete()

    def make(self, step: Step) -> Generator[Request, Reply, Row]:
        """Make a step's calls and store its result."""
        self.clock = self.clock or time.monotonic()
        calls = step.calls()
        request = next(calls)
        prompts = []
        while True:
            prompts.append(request.prompt)
            identity = digest(step.identity, prompts)
            kept = self._kept_calls[step.entry.address].get(identity)
            reply = as_reply(kept) if kept else (yield self.runner.check(request))
            if reply.status in FAILURES:
                return self._finish(step, as_row(reply))
            try:
                request = calls.send(reply)
            except StopIteration as finished:
                return self._finish(step, finished.value)
            if not kept:
                self._keep_call(step, identity, reply)

    def _finish(self, step: Step, row: Row) -> Row:
        address, status = step.entry.address, row.get("status")
        earlier = self.runner.stored[address].get(step.identity)
        if earlier and (status in FAILURES or status == earlier["status"]):
            row = earlier
        elif status not in FAILURES:
            # Time since the previous result, so that a run's seconds add up to its duration.
            previous, self.clock = self.clock or 0.0, time.monotonic()
            row = self.put[address](step.identity, row | {"seconds": round(self.clock - previous, 3)})
        self.runner.new[address, step.identity] = row
        return row


def one_step_each(
    model: Model, entry: Entry, identities: Sequence[str], calls: Callable[[str], Exchange], progress: bool = True
) -> list[Row]:
    """The result of one step for each identity, in order. It is an error if any could not be made."""
    runner = Runner(model, [entry], single_step(entry, calls))
    rows = runner.run({identity: identity for identity in identities}, progress)
    if failed := [row for row in rows.values() if row.get("status") in FAILURES]:
        raise RuntimeError(f"{len(failed)} of {len(rows)} items got no reply. The rest are stored; run it again.")
    return [rows[identity] for identity in identities]


def _without_error_texts(calls: Exchange) -> Exchange:
    """Calls that are sent no error or refusal as the model's text. A step with too long a prompt is marked so."""
    request, mark = next(calls), {}
    while True:
        reply = yield request
        if reply.status == "too_long":
            mark = {"status": "too_long"}
        try:
            request = calls.send(reply if reply.status in REPLIED else replace(reply, text=""))
        except StopIteration as finished:
            return finished.value | mark


def single_step(entry: Entry, calls: Callable[[str], Exchange]) -> StepStrategy[str, Row]:
    """The strategy that takes one step for an identity, and finds its result."""

    def strategy(identity: str) -> Generator[Step, Row, Row]:
        return (yield Step(entry, identity, lambda: _without_error_texts(calls(identity))))

    return strategy
