"""Part III: the dual-sequence model of Du and Su, *Dual-System Language Models via Next-Action Prediction*."""

from fastslow.dualseq import actions
from fastslow.dualseq.semantics import action, compress
lazy from fastslow.dualseq.checkpoints import load  # `compress` needs no torch

__all__ = ["action", "actions", "compress", "load"]
