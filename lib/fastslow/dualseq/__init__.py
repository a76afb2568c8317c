"""Part III: the dual-sequence model of Du and Su, *Dual-System Language Models via Next-Action Prediction*."""

from typing import TYPE_CHECKING

from fastslow.dualseq.semantics import compress

if TYPE_CHECKING:
    from fastslow.dualseq.solver import Solver

__all__ = ["compress", "load"]


def load(name: str) -> "Solver":
    """A published model, ready to `solve`. The only one is "game24"."""
    from fastslow.dualseq import checkpoints  # `compress` needs no torch

    return checkpoints.load(name)
