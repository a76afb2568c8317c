"""Train a LoRA adapter through TRL and PEFT, score answers under one, and write one out for PEFT.

The losses and the training loop are TRL's. The tokens and the forward pass are ours, so that training, scoring and
generation all see the same prompt, and no pair is dropped or cut on the way.
"""

import json
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import datasets
import peft
import torch
import transformers
from safetensors.torch import load_file, save
from torch import Tensor
from trl import DPOConfig, DPOTrainer
from trl.trainer.dpo_trainer import DataCollatorForPreference

from fastslow.align import data
from fastslow.align.log_probabilities import UNSCORED, attention_for, log_probabilities
from fastslow.align.pairs import MAX_TOKENS, Pair, prefers_system1, prompt_of, tokenise
from fastslow.hardware import best_device
from fastslow.models import local, weights
from fastslow.models.chat import Chat, open_chat
from fastslow.models.precision import product_dtype

with warnings.catch_warnings(action="ignore"):  # that the module is experimental
    from trl.experimental.cpo import CPOConfig, CPOTrainer

RANK, ALPHA = 8, 16  # the paper's
# The layers that get an adapter: the query and value projections, or else the one layer that holds them both.
PROJECTIONS = (["q_proj", "v_proj"], ["qkv_proj"], ["query_key_value"], ["c_attn"], ["Wqkv"])
MODEL_BYTES = 6.5e9  # for the weights and what one pass keeps for its gradients
STATE_BYTES = 60  # kept for each token, layer and hidden feature
PASS_TOKENS = 4096  # whatever the model's size, since every token also has a logit for each word
SAVED_EVERY = 10  # steps

Scores = list[list[float]]  # for each pair: the log-probability of each answer, then the tokens of each
Batch = dict[str, Tensor]  # TRL's layout: the rows of the chosen answers, then those of the rejected ones
collate = DataCollatorForPreference(pad_token_id=0)  # padding is masked, so any token serves


@dataclass(frozen=True, match_args=False)
class Plan(Protocol):
    """What training needs to know. An `Alignment` is one, and says what each field means."""

    model: str
    method: str
    data: str
    share: float
    rate: float
    beta: float
    gamma: float
    epochs: int
    batch: int
    seed: int


def _lora(layers: list[str], **more: Any) -> peft.LoraConfig:
    return peft.LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=layers, task_type="CAUSAL_LM", **more)


def load_adapted(name: str, adapter: Path | None, seed: int = 0, attention: str | None = None) -> tuple[Any, Chat]:
    """A PEFT model, with a new adapter if none is given, and its chat."""
    datasets.disable_progress_bars()
    chat, architecture = open_chat(name), weights.architecture(name)
    if chat.sees:
        raise ValueError(f"{name} reads pictures, and only text models can be aligned.")
    local.unload()
    dtype = product_dtype("bfloat16", best_device())
    base = weights.load_model(name, dtype, attn_implementation=attention or attention_for(architecture))
    present = {path.rpartition(".")[2] for path, _ in base.named_modules()}
    layers = next((names for names in PROJECTIONS if present.issuperset(names)), None)
    if layers is None:
        raise ValueError(
            f"{name} cannot be aligned: a {architecture} model has no query and value layers that we know."
        )
    torch.manual_seed(seed)
    model = peft.get_peft_model(base, _lora(layers))
    if adapter:
        peft.set_peft_model_state_dict(model, load_file(adapter))
    return model.eval(), chat


def export(adapter: Path, model: str, folder: Path) -> None:
    """Write an adapter with its configuration, as `PeftModel.from_pretrained` expects them."""
    layers = {name.partition(".lora_")[0].rpartition(".")[2] for name in load_file(adapter)}
    base = str(Path(model).resolve()) if Path(model).is_dir() else model
    _lora(sorted(layers), base_model_name_or_path=base, inference_mode=True).save_pretrained(str(folder))
    shutil.copyfile(adapter, folder / "adapter_model.safetensors")


def tokens_per_pass(model: Any) -> int:
    """How many tokens, padding included, may go through a model at once."""
    token_bytes = STATE_BYTES * model.config.num_hidden_layers * model.config.hidden_size
    return int(min(PASS_TOKENS, max(0, MODEL_BYTES - model.get_memory_footprint()) // token_bytes))


def passes(model: Any, batch: Batch) -> Iterator[Batch]:
    """A batch in parts of whole pairs, each small enough for one pass or else a single pair."""
    rows, width = batch["input_ids"].shape
    count, at_once = rows // 2, max(1, tokens_per_pass(model) // (2 * width))
    for chosen in torch.arange(count).split(at_once):
        both = torch.cat([chosen, chosen + count])
        longest = int(batch["attention_mask"][both].sum(1).max())
        # Tokens have a row an answer, and the reference's log-probabilities have one a pair.
        yield {name: each[both, :longest] if each.ndim == 2 else each[chosen] for name, each in batch.items()}


def answer_log_probabilities(model: Any, batch: Batch) -> Tensor:
    """Of each token of each row's answer, and 0 at every other place."""
    labels = batch["input_ids"].masked_fill(batch["completion_mask"] == 0, UNSCORED)
    return log_probabilities(model.get_base_model(), batch["input_ids"], batch["attention_mask"], labels)


@torch.no_grad()
def score(model: Any, chat: Chat, pairs: Sequence[Pair], cut_to: int | None = None, batch_size: int = 8) -> Scores:
    """Each pair's scores under a model from `load_adapted`."""
    tokens = [tokenise(chat, pair, cut_to) for pair in pairs]
    rows = [{"prompt_ids": each.prompt, "chosen_ids": each.system1, "rejected_ids": each.system2} for each in tokens]
    sums = []
    for start in range(0, len(rows), batch_size):
        batch = {name: each.to(model.device) for name, each in collate(rows[start : start + batch_size]).items()}
        for part in passes(model, batch):
            sums += answer_log_probabilities(model, part).sum(1).view(2, -1).T.tolist()
    return [
        [round(one, 3), round(two, 3), len(each.system1), len(each.system2)]
        for (one, two), each in zip(sums, tokens, strict=True)
    ]


class InPasses(transformers.Trainer):
    """A step whose batch goes through the model in parts. Their gradients add up to the whole batch's."""

    def _send_telemetry(self) -> None:
        """TRL would tell huggingface.co of each training run."""

    def loss_terms(self, batch: Batch) -> int:
        """How many terms the loss is the mean of."""
        return len(batch["input_ids"]) // 2

    def training_step(self, model: Any, inputs: Batch, *_: Any, **__: Any) -> Tensor:
        model.train()
        batch, losses = self._prepare_inputs(inputs), []
        for part in passes(model, batch):
            loss = self.compute_loss(model, part) * (self.loss_terms(part) / self.loss_terms(batch))
            self.accelerator.backward(loss)
            losses.append(loss.detach())
        return torch.stack(losses).sum()


class DPO(InPasses, DPOTrainer):
    """The dataset brings its tokens and its reference log-probabilities, which are the same for every mixture."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.precompute_ref_logps = True
        if "ref" in self.model.peft_config:  # TRL's copy of the starting adapter, which would spoil a checkpoint
            self.model.delete_adapter("ref")

    def _prepare_dataset(self, dataset: datasets.Dataset, *_: Any) -> datasets.Dataset:
        return dataset

    def compute_loss(self, model: Any, inputs: Batch) -> Tensor:
        found = answer_log_probabilities(model, inputs)
        # TRL only logs these, and they would cost three more passes over the vocabulary.
        unknown = torch.full_like(found, torch.nan)
        outputs = SimpleNamespace(log_probs=found, entropy=unknown, mean_logits=unknown, is_top1=unknown > 0)
        return super().compute_loss(lambda **_: outputs, inputs)


class WarmUp(DPO):
    """Supervised training on both answers of each pair."""

    def loss_terms(self, batch: Batch) -> int:
        return int(batch["completion_mask"].sum())

    def compute_loss(self, model: Any, inputs: Batch) -> Tensor:
        return -answer_log_probabilities(model, inputs).sum() / self.loss_terms(inputs)


class SimPO(InPasses, CPOTrainer):
    """TRL has SimPO's loss in its trainer for CPO."""

    @staticmethod
    def tokenize_row(row: dict[str, Any]) -> dict[str, Any]:
        return {"chosen_labels": row["chosen_ids"], "rejected_labels": row["rejected_ids"]}

    def compute_loss(self, model: Any, inputs: Batch) -> Tensor:
        means = answer_log_probabilities(model, inputs).sum(1) / inputs["completion_mask"].sum(1)
        losses, _, _ = self.cpo_loss(*means.chunk(2))
        return losses.mean()


def dataset(chat: Chat, plan: Plan, pairs: Sequence[Pair], reference: Scores | None) -> datasets.Dataset:
    """The pairs as chosen and rejected answers: as text, which is all that stock TRL reads, and as tokens."""
    rows = []
    system1_chosen = prefers_system1(len(pairs), plan.share, plan.seed)
    for at, pair in enumerate(pairs):
        tokens = tokenise(chat, pair, data.cut_to(plan.data))
        texts, ids = (pair.system1, pair.system2), (tokens.system1, tokens.system2)
        row: dict[str, Any] = {"prompt": prompt_of(chat, pair), "prompt_ids": tokens.prompt}
        for side, role in enumerate(("chosen", "rejected") if system1_chosen[at] else ("rejected", "chosen")):
            row |= {role: texts[side], f"{role}_ids": ids[side]}
            if reference:
                row[f"ref_{role}_logps"] = reference[at][side]
        rows.append(row)
    return datasets.Dataset.from_list(rows)


def settings(plan: Plan, folder: str) -> dict[str, Any]:
    """The arguments that all of TRL's trainers take."""
    return {
        "output_dir": folder,
        "learning_rate": plan.rate,
        "beta": plan.beta,
        "num_train_epochs": plan.epochs,
        "per_device_train_batch_size": plan.batch,
        "seed": plan.seed,
        "max_length": data.cut_to(plan.data) or MAX_TOKENS,
        "warmup_steps": 4,
        "weight_decay": 0.01,
        # TRL's defaults for these two are many times slower on a CPU. The frozen weights are bfloat16 already.
        "bf16": False,
        "activation_checkpointing": False,
        "use_cpu": best_device().type == "cpu",
        "dataloader_pin_memory": False,
        "logging_steps": 1,
        "save_steps": SAVED_EVERY,
        "save_total_limit": 2,
        "report_to": "none",
        "disable_tqdm": True,
    }


def trainer(model: Any, chat: Chat, plan: Plan, rows: datasets.Dataset, folder: str) -> Any:
    """The trainer for a plan's method, which keeps its checkpoints in `folder`."""
    longest = max(len(row["prompt_ids"]) + max(len(row["chosen_ids"]), len(row["rejected_ids"])) for row in rows)
    # Attention's memory grows with the square of the length. Where two pairs overfill a pass, layers are recomputed.
    options = settings(plan, folder) | {"activation_checkpointing": 4 * longest > tokens_per_pass(model)}
    if len(rows) <= plan.batch and plan.epochs == 1:
        options["warmup_steps"] = 0  # a warm-up's first step has a rate of 0, and here it would be the only one
    if plan.method == "simpo":
        args = CPOConfig(**options, loss_type="simpo", cpo_alpha=0, simpo_gamma=plan.gamma, remove_unused_columns=False)
    else:
        args = DPOConfig(**options, router_aux_loss_coef=0.0)
    # Seeing several GPUs, the trainer would multiply the batch by their number, and TRL's DPO would refuse to start.
    args._n_gpu = min(args.n_gpu, 1)
    kind = {"warm-up": WarmUp, "dpo": DPO, "simpo": SimPO}[plan.method]
    made = kind(model=model, args=args, processing_class=chat.tokenizer, train_dataset=rows, data_collator=collate)
    made.remove_callback(transformers.PrinterCallback)
    return made


def _last_checkpoint(folder: Path) -> str | None:
    """A checkpoint's state is written last, so one whose state can be read is whole."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            steps[str(state.parent)] = json.loads(state.read_bytes())["global_step"]
    return max(steps, key=steps.__getitem__, default=None)


def train(
    plan: Plan, start: Path | None, pairs: Sequence[Pair], reference: Scores | None, checkpoints: Path | None = None
) -> tuple[bytes, list[float]]:
    """The adapter as a half-precision safetensors file, and the loss at each step.

    Given a folder for its `checkpoints`, an interrupted training goes on from the last of them.
    """
    model, chat = load_adapted(plan.model, start, plan.seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder = checkpoints or Path(scratch)
        run = trainer(model, chat, plan, dataset(chat, plan, pairs, reference), str(folder))
        run.train(resume_from_checkpoint=_last_checkpoint(folder))
    tensors = {name: tensor.half().cpu() for name, tensor in peft.get_peft_model_state_dict(model).items()}
    losses = [round(line["loss"], 4) for line in run.state.log_history if "loss" in line]
    return save(tensors, {"scale": str(ALPHA / RANK)}), losses
