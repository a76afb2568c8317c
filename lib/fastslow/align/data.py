"""Sets of pairs by name: the authors', ours, or a user's file."""

from dataclasses import astuple
from functools import cache
from pathlib import Path

from fastslow.align import generated, own_pairs, released
from fastslow.align.pairs import Pair, split
from fastslow.store import digest

BUILT_IN = ("released", "released-unadjusted", "generated", "generated-matched")


def load(name: str) -> dict[str, list[Pair]]:
    """Pairs by split."""
    if name in released.PAIR_FILES:
        return split(released.pairs(name))
    if name in BUILT_IN:
        matched = name == "generated-matched"
        return {part: [each.pair(matched) for each in riddles] for part, riddles in generated.riddles().items()}
    if not Path(name).is_file():
        raise ValueError(f"data must be one of {', '.join(BUILT_IN)}, or a file of pairs; there is no file {name!r}.")
    found = split(own_pairs.read(Path(name)))
    if not found["train"]:
        raise ValueError(f"{Path(name).name} needs at least 3 different questions: to train, validate and test on.")
    return found


def _digest(name: str) -> str:
    return digest([[astuple(pair)[:3] for pair in pairs] for pairs in load(name).values()])


_built_in_digest = cache(_digest)


def identity(name: str) -> str:
    """What a store key knows a set by. The released sets are known without their files."""
    if name in released.PAIR_FILES:
        return released.source(released.PAIR_FILES[name]).sha256[:16]
    return _built_in_digest(name) if name in BUILT_IN else _digest(name)
