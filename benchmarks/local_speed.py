"""Time DualVis on the batched path beside a plain `generate` loop, at equal work. Run it on an idle machine.

Every contender answers the same questions greedily, with four calls and exactly 170 generated tokens an item. Each has
a process of its own, so that its peak memory is its own. Loading the model is not timed.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from fastslow.dualvis import protocol
from fastslow.dualvis.data import load_items
from fastslow.hardware import processor
from fastslow.models import LocalModel
from fastslow.models.forms import Reply, Request, Text, resume

TOKENS = {"baseline": 10, "fast": 10, "deliberate": 120, "final": 30}


def conversation(item):
    question, replies = item.load(), {}
    for stage, count in TOKENS.items():
        prompt, _ = protocol.STAGES[stage].render(question, replies)
        replies[stage] = (yield Request(prompt, (Text("", count, min_tokens=count),), question.picture)).text


def plain_loop(model, precision):
    """What one would write from the model card."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    processor = transformers.AutoProcessor.from_pretrained(model)
    network = transformers.AutoModelForImageTextToText.from_pretrained(model, dtype=precision)

    def converse(conversations):
        for each in conversations:
            request = next(each)
            while request:
                content = [{"type": "image"}, {"type": "text", "text": request.prompt}]
                text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
                inputs = processor(text=text, images=[request.picture()], do_image_splitting=False, return_tensors="pt")
                count = request.form[0].max_tokens
                tokens = network.generate(**inputs, min_new_tokens=count, max_new_tokens=count, do_sample=False)
                request = resume(each, Reply(processor.decode(tokens[0, -count:], skip_special_tokens=True).strip()))

    return converse


def measure(path, precision, arguments):
    items = load_items(arguments.data, arguments.n, "validation")
    if path == "plain loop":
        converse = plain_loop(arguments.model, precision)
    else:
        converse = LocalModel(arguments.model, precision, device="cpu").engine().converse
        items *= arguments.repeats  # nothing is shared between items, so each repeat costs in full
    start = time.perf_counter()
    converse(map(conversation, items))
    return (time.perf_counter() - start) / len(items), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--data", default="generated")
    parser.add_argument("--n", type=int, default=6, help="different questions")
    parser.add_argument("--repeats", type=int, default=11, help="how often the batched path answers each")
    arguments = parser.parse_args()
    print(f"{arguments.model}, {arguments.data}, {processor()}")
    plain = {}
    contenders = [("plain loop", "float32"), ("plain loop", "bfloat16")]
    for path, precision in contenders + [("batched", each) for each in ("float32", "bfloat16", "int8")]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, gigabytes = pool.submit(measure, path, precision, arguments).result()
        leads = "".join(
            f"  {rival / seconds:4.1f} × plain {name}" for name, rival in plain.items() if path == "batched"
        )
        print(f"{path:10} {precision:8} {seconds:6.2f} s an item  {gigabytes:.1f} GB{leads}", flush=True)
        if path == "plain loop":
            plain[precision] = seconds
