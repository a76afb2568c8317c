"""TRL's trainers, with their forward pass replaced by the shared one. The losses are still TRL's own."""

import warnings
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from trl import DPOTrainer

from fastslow.align.scoring import UNSCORED, log_probabilities

with warnings.catch_warnings(action="ignore"):  # that the module is experimental
    from trl.experimental.cpo import CPOConfig, CPOTrainer

__all__ = ["CPOConfig", "SharedDPO", "SharedSimPO", "WarmUp"]


class SharedDPO(DPOTrainer):
    """The dataset brings its reference log-probabilities, which are the same for every mixture."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.precompute_ref_logps = True
        base = options["model"].get_base_model()

        def forward(input_ids: Tensor, attention_mask: Tensor, labels: Tensor, **_: Any) -> SimpleNamespace:
            found = log_probabilities(base, input_ids, attention_mask, labels)
            # TRL only logs these, and they would cost three more passes over the vocabulary.
            unknown = torch.full_like(found, torch.nan)
            return SimpleNamespace(log_probs=found, entropy=unknown, mean_logits=unknown, is_top1=unknown > 0)

        base.forward = forward


class WarmUp(SharedDPO):
    """Supervised training on both answers of each pair."""

    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *_: Any, **__: Any) -> Tensor:
        labels = inputs["input_ids"].masked_fill(inputs["completion_mask"] == 0, UNSCORED)
        found = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], labels=labels).log_probs
        return -found.sum() / inputs["completion_mask"].sum()


class SharedSimPO(CPOTrainer):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        base = options["model"].get_base_model()
        base.forward = lambda input_ids, attention_mask, labels, **_: log_probabilities(
            base, input_ids, attention_mask, labels
        )

    def concatenated_forward(self, model: Any, batch: dict[str, Any]) -> Any:
        joined = self.concatenated_inputs(batch, padding_value=self.pad_token_id, device=self.accelerator.device)
        ids, mask, labels = (joined[f"concatenated_{name}"] for name in ("input_ids", "attention_mask", "labels"))
        means = model(input_ids=ids, attention_mask=mask, labels=labels).sum(1) / (labels != UNSCORED).sum(1)
        unknown = means.new_tensor(torch.nan)
        return *means.chunk(2), unknown, unknown, means.new_zeros(())
