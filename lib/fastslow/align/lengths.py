"""How long the answers in a set of pairs are. Only frequency tables are stored."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from fastslow.align import curation, data, released
from fastslow.align.alignment import SMALL
from fastslow.store import Entry, Row

PAPER_UNIT = "Llama 3 tokens"


def _units() -> dict[str, Callable[[str], int]]:
    from transformers import AutoTokenizer

    small = AutoTokenizer.from_pretrained(SMALL)
    return {
        PAPER_UNIT: curation.tokens,
        "SmolLM2 tokens": lambda text: len(small.encode(text)),
        "words": lambda text: len(text.split()),
    }


def count(name: str) -> Row:
    splits = data.load(name)
    pairs = [pair for part in splits.values() for pair in part]
    answers = [[pair.system1 for pair in pairs], [pair.system2 for pair in pairs]]
    found: Row = {"pairs": len(pairs), "splits": {split: len(part) for split, part in splits.items()}}
    if name in released.PAIR_FILES:
        # Every row of the file counts, its placeholder too, as it did for the authors.
        table = released.table(released.PAIR_FILES[name])
        answers = [rows.tolist() for _, rows in table.groupby("Strategy")["Answer"]]
        found["verdicts"] = curation.curate(pairs)["verdict"].value_counts().to_dict()
    tables = {
        unit: [list(map(list, sorted(Counter(map(size, side)).items()))) for side in answers]
        for unit, size in _units().items()
    }
    return found | {"lengths": tables}


def entry(name: str) -> Entry:
    return Entry("align", f"lengths {name}", {"lengths": data.identity(name), "method": 1}, model_run=False)


def summary(name: str) -> Row:
    return entry(name).once(lambda: count(name))


def of(name: str, unit: str = PAPER_UNIT) -> list[np.ndarray]:
    """The lengths of the System 1 answers, and those of the System 2 answers."""
    return [np.repeat(*np.array(side).T) for side in summary(name)["lengths"][unit]]
