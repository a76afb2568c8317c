"""How often SmolLM3-3B gives the same answer through OpenVINO in 8 bits as through transformers in bfloat16.

A long reply never repeats, so both are given the same 128 tokens of a stored thought, and must then answer greedily.
Many of those answers are still guesses, which makes this a hard test. It needs the `openvino` extra, and stores
its replies.
"""

import math

import numpy as np

from fastslow import evaluate
from fastslow.evaluation.strategies import TO_THE_POINT, Response, forced_answer, thinking_until_sure
from fastslow.thinking.questions import to_the_cent

N, SURE = 100, 0.99


def ask(strategy, **options):
    records = evaluate("HuggingFaceTB/SmolLM3-3B", "gsm_plus", [strategy], N, split="validation", **options)
    return records.set_index("item")


thoughts = ask(thinking_until_sure(TO_THE_POINT, math.inf, 1, 128), openvino=True, top_p=0.95)["reasoning"]


def trial(question):
    return (yield from forced_answer(Response(reasoning=thoughts[question.name])))


trials = {"int8": ask(trial, temperature=0, openvino=True), "bfloat16": ask(trial, temperature=0)}
answers = {name: each["answer"].fillna("").map(to_the_cent) for name, each in trials.items()}
is_sure = {name: np.exp(each["log_probability"]) >= SURE for name, each in trials.items()}
same, either_is_sure = answers["int8"] == answers["bfloat16"], is_sure["int8"] | is_sure["bfloat16"]
print(*(f"{name}: {each['correct'].sum()} of {N} right" for name, each in trials.items()), sep=", ")
print(f"the same answer: {same.sum()} of {N}")
print(f"the same answer where either is sure: {same[either_is_sure].sum()} of {either_is_sure.sum()}")
print(f"the same side of {SURE}: {(is_sure['int8'] == is_sure['bfloat16']).sum()} of {N}")
