"""Time `evaluate` on a reasoning model through OpenVINO, beside a native llama.cpp. Run it on an idle machine.

Both answer the same GSM-Plus questions under the same strategies, with every question in progress at once. They draw
different replies, so compare their tokens a second. No call is cut from another, which only our engine could do.
Building, converting and loading are not timed. It needs the `openvino` extra, and about an hour on two cores.
"""

import argparse
import os
import tempfile
import time

import llama_server

from fastslow import evaluate
from fastslow.hardware import processor

BUDGET = 1024
STRATEGIES = [f"thinking:{BUDGET}", "adaptive", "working"]
CONTEXT = 2560  # for a prompt, a thought and the reply after it


def measure(name, arguments, **options):
    """Prints and returns the output tokens a second. A short call goes first, to load the model."""
    options |= {"split": "validation", "top_p": 0.95, "max_tokens": BUDGET, "progress": False}
    with tempfile.TemporaryDirectory() as os.environ["FASTSLOW_RESULTS"]:
        evaluate(arguments.model, "gsm_plus", ["direct"], 1, **options)
        start = time.perf_counter()
        records = evaluate(arguments.model, "gsm_plus", STRATEGIES, arguments.n, **options)
        seconds = time.perf_counter() - start
    tokens, right = records["output_tokens"].sum(), records["correct"].sum()
    print(f"{name:15} {tokens:,} tokens in {seconds:,.0f} s: {tokens / seconds:.1f} a second", end=", ")
    print(f"{right} of {records['correct'].count()} right", flush=True)
    return tokens / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--n", type=int, default=32, help="questions")
    parser.add_argument("--precision", default="Q8_0", help="llama.cpp's, such as Q4_0 or BF16")
    arguments = parser.parse_args()
    os.environ["FASTSLOW_STORE"] = "own"  # the published replies would make our side free
    print(f"{arguments.model}, {arguments.n} questions, {processor()}", flush=True)
    slots = ("--parallel", arguments.n, "--ctx-size", arguments.n * CONTEXT, "--threads", os.cpu_count())
    with llama_server.serving(arguments.model, arguments.precision, *slots) as url:
        served = {"server": "llama.cpp", "logprobs": True, "concurrency": arguments.n, "timeout": 7200}
        peer = measure(f"llama.cpp {arguments.precision}", arguments, base_url=url, **served)
    ours = measure("OpenVINO int8", arguments, openvino=True)
    print(f"{ours / peer:.2f} × llama.cpp")
