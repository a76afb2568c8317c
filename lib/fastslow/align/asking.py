"""Put questions to either back end, and store each finished result."""

from collections.abc import Callable, Generator, Sequence

from tqdm import tqdm

from fastslow.models import Model
from fastslow.models.forms import FAILURES, Conversation, Reply, Request
from fastslow.store import Entry, Row

Exchange = Generator[Request, Reply, Row]  # one item's calls, and then its result


def stored(model: Model, entry: Entry, identities: Sequence[str], exchange: Callable[[str], Exchange]) -> list[Row]:
    """A result for each identity, in order. Only those that are not stored are asked for."""

    def missing(known: dict[str, Row]) -> list[str]:
        return [identity for identity in dict.fromkeys(identities) if identity not in known]

    def conversation(identity: str) -> Conversation:
        calls = exchange(identity)
        try:
            reply = yield next(calls)
            while reply.status not in FAILURES:
                reply = yield calls.send(reply)
        except StopIteration as finished:
            put(identity, finished.value)

    if missing(rows := entry.read()):
        made: Row = {}
        with entry.writing(model.packages, made) as put:
            made |= model.made()
            model.converse(map(conversation, tqdm(missing(entry.read()), entry.label, unit="item")))
        rows = entry.read()
    if failed := missing(rows):
        raise RuntimeError(f"{len(failed)} of {len(identities)} items got no reply. The rest are stored; run it again.")
    return [rows[identity] for identity in identities]
