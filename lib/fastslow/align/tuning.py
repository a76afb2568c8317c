"""Train a LoRA adapter through TRL and PEFT, and score answers under one."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import datasets
import peft
import torch
import transformers
from safetensors.torch import load_file, save
from torch.nn.utils.rnn import pad_sequence
from trl import DPOConfig

from fastslow.align.pairs import Pair, prefers_system1
from fastslow.align.scoring import UNSCORED, log_probabilities
from fastslow.align.trainers import CPOConfig, SharedDPO, SharedSimPO, WarmUp
from fastslow.hardware import best_device
from fastslow.models.precision import product_dtype
from fastslow.models.weights import checked_folder

if TYPE_CHECKING:
    from fastslow.align.alignment import Alignment

RANK, ALPHA, MAX_TOKENS = 8, 16, 256  # the paper's
Scores = list[list[float]]  # for each pair: the log-probability of each answer, then the tokens of each


def open_model(name: str, adapter: Path | None, seed: int = 0, attention: str = "shared_starts") -> tuple[Any, Any]:
    """A PEFT model, with a new adapter if none is given, and its tokenizer."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    folder = checked_folder(name)
    base = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=product_dtype("bfloat16", best_device()), attn_implementation=attention
    )
    torch.manual_seed(seed)
    lora = peft.LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    model = peft.get_peft_model(base, lora)
    if adapter:
        peft.set_peft_model_state_dict(model, load_file(adapter))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model.to(best_device()), tokenizer


def _prompt(tokenizer: Any, question: str) -> str:
    """The chat template around a question, less a first token that tokenising would add again."""
    text = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, tokenize=False
    )
    return str(text.removeprefix(tokenizer.decode(tokenizer.encode(""))))


@torch.no_grad()
def score(model: Any, tokenizer: Any, pairs: Sequence[Pair], batch: int = 8) -> Scores:
    found = []
    for start in range(0, len(pairs), batch):
        rows, labels = [], []
        for pair in pairs[start : start + batch]:
            prompt = _prompt(tokenizer, pair.question)
            asked = len(tokenizer.encode(prompt))
            if asked >= MAX_TOKENS:
                raise ValueError(
                    f"This question leaves no room for an answer in {MAX_TOKENS} tokens: {pair.question:.80}"
                )
            for answer in (pair.system1, pair.system2):
                rows.append(torch.tensor(tokenizer.encode(prompt + answer + tokenizer.eos_token)[:MAX_TOKENS]))
                labels.append(rows[-1].masked_fill(torch.arange(len(rows[-1])) < asked, UNSCORED))
        ids, mask, targets = (
            pad_sequence(part, batch_first=True, padding_value=filler).to(model.device)
            for part, filler in ((rows, 0), ([torch.ones_like(row) for row in rows], 0), (labels, UNSCORED))
        )
        sums, counts = (
            log_probabilities(model.get_base_model(), ids, mask, targets).sum(1),
            (targets != UNSCORED).sum(1),
        )
        found += [
            [*(round(each, 3) for each in both), *lengths]
            for both, lengths in zip(sums.view(-1, 2).tolist(), counts.view(-1, 2).tolist(), strict=True)
        ]
    return found


def dataset(tokenizer: Any, plan: "Alignment", pairs: Sequence[Pair], reference: Scores | None) -> datasets.Dataset:
    rows = []
    for at, (pair, first) in enumerate(zip(pairs, prefers_system1(len(pairs), plan.share, plan.seed), strict=True)):
        order = {"chosen": 1 - first, "rejected": int(first)}
        row = {name: (pair.system1, pair.system2)[which] for name, which in order.items()}
        logged = {f"ref_{name}_logps": reference[at][which] for name, which in order.items()} if reference else {}
        rows.append({"prompt": _prompt(tokenizer, pair.question)} | row | logged)
    return datasets.Dataset.from_list(rows)


def settings(plan: "Alignment", folder: str) -> dict[str, Any]:
    return {
        "output_dir": folder,
        "learning_rate": plan.rate,
        "beta": plan.beta,
        "num_train_epochs": plan.epochs,
        "per_device_train_batch_size": plan.batch,
        "seed": plan.seed,
        "max_length": MAX_TOKENS,
        "warmup_steps": 4,
        "weight_decay": 0.01,
        # TRL's defaults for these two are many times slower on a CPU. The frozen weights are bfloat16 already.
        "bf16": False,
        "activation_checkpointing": False,
        "use_cpu": best_device().type == "cpu",
        "dataloader_pin_memory": False,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }


def trainer(model: Any, tokenizer: Any, plan: "Alignment", data: datasets.Dataset, folder: str) -> Any:
    shared = {"model": model, "processing_class": tokenizer, "train_dataset": data}
    if plan.method == "simpo":
        # Any other cpo_alpha adds a supervised loss.
        simpo = {"loss_type": "simpo", "cpo_alpha": 0, "simpo_gamma": plan.gamma, "remove_unused_columns": False}
        made = SharedSimPO(args=CPOConfig(**settings(plan, folder), **simpo), **shared)
    else:
        made = (SharedDPO if plan.method == "dpo" else WarmUp)(args=DPOConfig(**settings(plan, folder)), **shared)
    made.remove_callback(transformers.PrinterCallback)
    return made


def train(
    plan: "Alignment", start: Path | None, pairs: Sequence[Pair], reference: Scores | None
) -> tuple[bytes, list[float]]:
    """The adapter as a half-precision safetensors file, and the loss at each step."""
    model, tokenizer = open_model(plan.model, start, plan.seed)
    with tempfile.TemporaryDirectory() as folder:
        run = trainer(model, tokenizer, plan, dataset(tokenizer, plan, pairs, reference), folder)
        run.train()
    weights = {name: tensor.half().cpu() for name, tensor in peft.get_peft_model_state_dict(model).items()}
    losses = [round(line["loss"], 4) for line in run.state.log_history if "loss" in line]
    return save(weights, {"scale": str(ALPHA / RANK)}), losses
