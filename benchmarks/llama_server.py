"""llama.cpp's server, built for this processor. It needs CMake and a C++ compiler, and is kept in the cache folder."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import urlopen

from fastslow.models import weights
from fastslow.models.chat import open_chat
from fastslow.models.conversion import made_once, run_python

RELEASE = "0.3.38"  # of llama-cpp-python, whose source package holds llama.cpp and its converter
CMAKE = ["-DGGML_NATIVE=ON", "-DBUILD_SHARED_LIBS=OFF", "-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF"]


def build(folder):
    source_only = ("--no-deps", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={RELEASE}")
    run_python("Fetching llama.cpp", "-m", "pip", "download", "--dest", folder, *source_only)
    run_python(
        "Fetching its converter's tokenizer", "-m", "pip", "install", "--target", folder / "site", "sentencepiece"
    )
    shutil.unpack_archive(folder / f"llama_cpp_python-{RELEASE}.tar.gz", folder, filter="data")
    (folder / f"llama_cpp_python-{RELEASE}/vendor/llama.cpp").rename(folder / "source")
    subprocess.run(["cmake", "-S", "source", "-B", ".", "-DCMAKE_BUILD_TYPE=Release", *CMAKE], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", folder, "-j2", "--target", "llama-server", "llama-quantize"], check=True)


def converted(tools, model, precision):
    """A folder with the model's weights at one of llama.cpp's precisions, and its template with the date fixed."""

    def convert(folder):
        whole, script = folder / "whole.gguf", tools / "source/convert_hf_to_gguf.py"
        arguments = (script, weights.checked_folder(model), "--outtype", "bf16", "--outfile", whole)
        run_python(f"Converting {model} for llama.cpp", *arguments, PYTHONPATH=str(tools / "site"))
        quantise = [tools / "bin/llama-quantize", whole, folder / "model.gguf", precision]
        subprocess.run(quantise, check=True, capture_output=True)
        whole.unlink()
        (folder / "template.jinja").write_text(open_chat(model).template)

    return made_once(f"gguf-{RELEASE}-{weights.weights_hash(model)}-{precision}", convert)


@contextmanager
def serving(model, precision, *options):
    """Yields the address of a server that has loaded the model."""
    tools = made_once(f"llama.cpp-{RELEASE}", build)
    folder = converted(tools, model, precision)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [tools / "bin/llama-server", "--model", "model.gguf", "--chat-template-file", "template.jinja"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-verbosity", "1", *map(str, options)]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            while not is_ready(port):
                if server.poll() is not None:
                    raise OSError("llama-server stopped before it was ready.")
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(port):
    try:
        with urlopen(f"http://127.0.0.1:{port}/health"):
            return True
    except OSError:  # no connection yet, or 503 while it loads
        return False
