"""Find a model's weights and say exactly which ones they are."""

import hashlib
from pathlib import Path

# With these, stored results are found without the model.
DECLARED = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
}


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=["*.safetensors", "*.json", "*.txt", "*.jinja", "*.model"]))
    except (OSError, ValueError) as error:
        raise OSError(
            f"The model {name!r} is not a folder and could not be fetched from huggingface.co. "
            f"If it is served by an API, give its base_url. ({type(error).__name__})"
        ) from error


def _hash_weights(folder: Path) -> str:
    hashes = []
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    if not hashes:
        raise ValueError(f"{folder} holds no .safetensors weights.")
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def weights_hash(name: str) -> str:
    return DECLARED.get(name) or _hash_weights(_folder(name))


def checked_folder(name: str) -> Path:
    folder = _folder(name)
    if name in DECLARED and (found := _hash_weights(folder)) != DECLARED[name]:
        raise ValueError(
            f"The weights of {name} have SHA-256 {found}, but the stored results were made with {DECLARED[name]}. "
            f"To use these weights as a model of their own, give their folder as the model: {folder}"
        )
    return folder
