"""Part III: the dual-sequence model of Du and Su, *Dual-System Language Models via Next-Action Prediction*."""

from pathlib import Path
from typing import TYPE_CHECKING

from fastslow.dualseq import actions
from fastslow.dualseq.semantics import action, compress

if TYPE_CHECKING:
    from fastslow.dualseq.solver import Solver

__all__ = ["action", "actions", "compress", "load"]


def load(name: str | Path) -> "Solver":
    """A model ready to `solve`: the published "game24", or the path of the weights of one that you trained."""
    from fastslow.dualseq import checkpoints  # `compress` needs no torch

    return checkpoints.load(name)
