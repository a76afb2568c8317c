"""Convert a model to OpenVINO's format with 8-bit weights, once, into the cache folder."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pooch
from filelock import FileLock

from fastslow.models import weights
from fastslow.store import digest

# The converter needs an older transformers and PyTorch than ours, so these go in a folder that only its process sees.
# All else that it needs comes from our environment.
CONVERTER = (
    "huggingface-hub==1.33.0",
    "ninja==1.13.2",
    "nncf==3.5.0",
    "optimum==2.3.1",
    "optimum-intel==2.4.1",
    "pydot==4.0.1",
    "tokenizers==0.22.2",
    "torch==2.15.0",
    "transformers==5.15.1",
)
CPU_BUILD = ("--extra-index-url", "https://download.pytorch.org/whl/cpu", "--retries", "1")
EXPORT = ("export", "openvino", "--task", "text-generation-with-past", "--weight-format", "int8")
NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1"}  # without it, importing OpenVINO reports to Google Analytics


def made_once(name: str, make: Callable[[Path], None]) -> Path:
    """A folder in the cache. If it is missing, one process fills it with `make`, and it appears whole or not at all."""
    folder = Path(pooch.os_cache("fastslow")) / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_name(f"{name}.partial")
    with FileLock(folder.with_name(f"{name}.lock")):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
            partial.mkdir()
            try:
                make(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def run_python(doing: str, *arguments: str | Path, **variables: str) -> None:
    """Run our Python in a new process, whose output is shown only if it fails."""
    print(f"{doing}. This is done once.", file=sys.stderr, flush=True)
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | NO_TELEMETRY | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise OSError(f"{doing} failed, with exit status {done.returncode}:\n{done.stdout[-2000:]}")


def _install_converter(folder: Path) -> None:
    command = ("-m", "pip", "install", "--no-deps", "--no-compile", *CPU_BUILD, "--target", folder, *CONVERTER)
    run_python("Installing OpenVINO's converter", *command)


def converted(name: str) -> Path:
    """The folder of a model's converted copy."""

    def convert(folder: Path) -> None:
        source = weights.checked_folder(name).absolute()
        converter = made_once(f"converter-{digest(CONVERTER)}", _install_converter)
        command = ("-m", "optimum.commands.optimum_cli", *EXPORT, "--model", source, folder)
        # The converter writes a full-size copy to the temporary folder first, which is often too small.
        run_python(f"Converting {name} for OpenVINO", *command, PYTHONPATH=str(converter), TMPDIR=str(folder))

    identity = digest(weights.weights_hash(name), weights.fingerprint(name), CONVERTER, EXPORT)
    return made_once(f"openvino-{identity}", convert)
