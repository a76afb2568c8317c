"""Find a model's files, say exactly which ones they are, and load them."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

lazy import torch
lazy import transformers
lazy from huggingface_hub import errors, snapshot_download

from fastslow.hardware import best_device
from fastslow.store import digest

# With these, stored results are found without the model.
DECLARED = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    "HuggingFaceTB/SmolLM3-3B": "39b68ae141ac364364d008d116960687ba1dc6ccc1d57707f82f458730fff494",
}
DECLARED_SET_UP = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": "ec77cdbf99880e06",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "4501a270fffae803",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "472abc2503f12562",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a7ab99f9888f68b0",
    "HuggingFaceTB/SmolLM3-3B": "764f1514733f7320",
}

# All but the weights that can change a reply: the configuration, the tokenizer and the chat template.
SET_UP_FILES = (
    "*config.json",
    "*.index.json",
    "tokenizer*",
    "*tokens*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "tekken.json",
    "chat_template.*",
)
TILED = ("idefics3", "smolvlm")  # the architectures that can cut a picture into tiles


@cache
def _download(name: str) -> Path:
    wanted = ["*.safetensors", "*.json", "*.txt", "*.jinja", "*.model"]
    copies = ["consolidated*", "*/*.safetensors"]  # the same weights again, for other libraries
    try:
        return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=copies))
    except errors.GatedRepoError as error:
        raise OSError(
            f"The model {name!r} is gated. Accept its terms at https://huggingface.co/{name}, "
            "and set HF_TOKEN to an access token of that account."
        ) from error
    except (OSError, ValueError) as error:
        raise OSError(
            f"The model {name!r} is not a folder and could not be fetched from huggingface.co. If it is private, set "
            f"HF_TOKEN. If it is served by an API, give its base_url. ({type(error).__name__})"
        ) from error


def _folder(name: str) -> Path:
    return Path(name) if Path(name).is_dir() else _download(name)


_file_hashes: dict[tuple[Path, int, int], str] = {}


def _hash_file(path: Path) -> str:
    """A file is read again only when its size or time has changed."""
    status = path.stat()
    state = (path.resolve(), status.st_size, status.st_mtime_ns)
    if state not in _file_hashes:
        with path.open("rb") as file:
            _file_hashes[state] = hashlib.file_digest(file, "sha256").hexdigest()
    return _file_hashes[state]


def _hash_weights(folder: Path) -> str:
    hashes = [_hash_file(path) for path in sorted(folder.glob("*.safetensors"))]
    if not hashes:
        raise ValueError(f"{folder} holds no .safetensors weights.")
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _hash_set_up(folder: Path) -> str:
    paths = {path for pattern in SET_UP_FILES for path in folder.glob(pattern) if path.is_file()}
    return digest({path.name: _hash_file(path) for path in paths})


def weights_hash(name: str) -> str:
    """The SHA-256 of a model's weights. A declared model's needs no download."""
    return DECLARED.get(name) or _hash_weights(_folder(name))


def fingerprint(name: str) -> str | None:
    """A hash of a model's configuration, tokenizer and chat template. A declared model has none: loading checks it."""
    return None if name in DECLARED else _hash_set_up(_folder(name))


def checked_folder(name: str) -> Path:
    """A model's folder, downloaded if need be. A declared model's files must be those that made the stored results."""
    folder = _folder(name)
    if name in DECLARED:
        advice = f"To use these files as a model of their own, give their folder as the model: {folder}"
        if (found := _hash_weights(folder)) != DECLARED[name]:
            raise ValueError(
                f"The weights of {name} have SHA-256 {found}, but the stored results were made with "
                f"{DECLARED[name]}. {advice}"
            )
        if _hash_set_up(folder) != DECLARED_SET_UP[name]:
            raise ValueError(
                f"The configuration, tokenizer or chat template of {name} is not the one that made the stored "
                f"results. {advice}"
            )
    return folder


def architecture(name: str) -> str:
    """A model's `model_type`, such as "llama", read without importing transformers."""
    return str(json.loads((checked_folder(name) / "config.json").read_bytes()).get("model_type"))


def load_config(name: str) -> Any:
    """A model's configuration. Every load starts here, so this also quiets transformers."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoConfig.from_pretrained(checked_folder(name))


def load_model(name: str, dtype: torch.dtype | str, device: torch.device | None = None, **options: Any) -> Any:
    """A transformers model, on the best device unless one is given. `options` go to `from_pretrained`."""
    sees = hasattr(load_config(name), "vision_config")
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    return kind.from_pretrained(checked_folder(name), dtype=dtype, **options).to(device or best_device())


def load_processor(name: str) -> Any:
    """A model's tokenizer or, if it reads pictures, the processor that holds its tokenizer."""
    # SmolVLM2's own processor adds only video, for which it needs torchvision.
    kind = transformers.Idefics3Processor if load_config(name).model_type in TILED else transformers.AutoProcessor
    return kind.from_pretrained(checked_folder(name))
