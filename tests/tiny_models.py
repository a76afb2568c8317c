"""Real architectures with a few random weights, and tokens that are bytes."""

from pathlib import Path

import torch
import transformers

from fastslow.align import toy

SHAPE = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
# Like SmolLM3's: it writes the date, thinks by default, and stops thinking by writing an empty thought.
SWITCHED = (
    "Today is {{ strftime_now('%d %B %Y') }}. user: {{ messages[0].content }}</s>assistant:\n"
    "{% if enable_thinking is defined and not enable_thinking %}<think>\n\n</think>\n{% endif %}"
)
ALWAYS_THINKS = "user: {{ messages[0].content }}</s>assistant:{{ '<think>\\n' }}"


def save(folder, architecture="llama", template=None, markers=None, **options):
    """`markers` adds <think> and </think> to the tokenizer, as "special" or "ordinary" tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(toy.save(folder))
    tokenizer.chat_template = template or tokenizer.chat_template
    if markers:
        tokenizer.add_tokens(["<think>", "</think>"], special_tokens=markers == "special")
    tokenizer.save_pretrained(folder)
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": 0, "pad_token_id": 0}
    options = SHAPE | tokens | {"num_key_value_heads": 2, "initializer_range": 0.2} | options
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **options)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(Path(folder))


def replies(model, conversations):
    """The replies to each list of requests."""
    found = [[] for _ in conversations]

    def converse(requests, kept):
        for request in requests:
            kept.append((yield request))

    model.converse(map(converse, conversations, found, strict=True))
    return found
