"""The effect of <LEARN>: a gradient step on the dialogue, which never touches the weights that it was given."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch

from fastslow.dualseq.actions import LEARN
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.traces import losses, responses


def after(solver: Solver, thought: Sequence[str], learning: bool = False, length: float = 0.1) -> Solver:
    """The solver that a thought leaves: with `learning` on, a copy that has taken a step for each <LEARN>.

    A step moves the weights a distance of `length` down the loss of the responses before its <LEARN>.
    """
    if not learning or LEARN not in thought:
        return solver
    model = copy.deepcopy(solver.model)
    for end in (at for at, token in enumerate(thought) if token == LEARN):
        dialogue = [token for token in thought[:end] if token != LEARN]
        if unknown := set(dialogue) - solver.task.ids.keys():
            raise ValueError(f"This model has no token {min(unknown)!r} to learn from.")
        if not dialogue:
            continue
        batch = responses([dialogue], solver.task.ids).to(model.head.weight.device)
        gradients = torch.autograd.grad(losses(model, batch).sum(), list(model.parameters()))
        size = torch.nn.utils.get_total_norm(gradients).clamp_min(1e-12)
        for weights, gradient in zip(model.parameters(), gradients, strict=True):
            weights.data -= length * gradient / size
    return replace(solver, model=model)
