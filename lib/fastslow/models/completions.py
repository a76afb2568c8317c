"""What a chat completion, or an error in its place, means for a run."""

import json
import math
import re
from dataclasses import replace
from itertools import accumulate
from typing import Any

from fastslow.models.forms import Choice, Form, Reply, Request

Prices = tuple[float, float]  # of a million tokens read, and of a million written

NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|credit|funds|balance)|credit balance|billing[_ ]hard[_ ]limit", re.I)
BAD_MODEL = re.compile(
    r"model[_ ]not[_ ]found|(?:invalid|unknown|not a valid|no such) model|no endpoints found"
    r"|model\b.{0,80}(?:does not exist|not found|retired|deprecated|decommissioned|no longer|not supported)",
    re.I,
)
BAD_KEY = re.compile(r"(?:invalid|incorrect|expired)[_ ]api[_ ]key|api key (?:is )?(?:not valid|invalid|expired)", re.I)
BAD_SETTING = re.compile(
    r"unsupported[_ ](?:parameter|value)|unrecognized request argument|unknown (?:name|parameter|field)"
    r"|reasoning is mandatory|prefill is incompatible",
    re.I,
)
REFUSAL = re.compile(
    r"unsupported|unknown|unrecognized|unexpected|deprecated|forbidden|no longer|instead|cannot|may only|only the"
    r"|(?:not|n't) (?:be )?(?:support|accept|allow|permit|available|a valid (?:field|parameter))"
    r"|invalid (?:field|parameter)",
    re.I,
)
OUT_OF_RANGE = re.compile(r"exceed|between|range|at (?:most|least)|(?:greater|less|more|larger) than|too large", re.I)
MODERATED = re.compile(r"moderation|flagged|content[_ ](?:policy|filter|management)", re.I)
TOO_LONG = re.compile(r"context[_ ](?:length|size|window)|(?:prompt|input) is too long|input token count", re.I)
# The settings that a request can do without, or rename. Those that matter least are given up first.
ADAPTABLE = ("seed", "top_p", "max_tokens", "temperature")
# Marks around a thought in a reply's text: most models', Mistral's, and gpt-oss's with and without its special tokens.
THOUGHT_START = re.compile(
    r"<think>|\[THINK\]|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|^analysis(?=[A-Z])"
)
THOUGHT_END = re.compile(
    r"</think>|\[/THINK\]|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal"
)
PLACEHOLDER = -9999  # OpenAI's log-probability for a token whose own it does not give


class EndpointError(RuntimeError):
    """No further request can succeed, or may be sent."""


def failure_status(code: int, detail: str, temporary: bool) -> str:
    """The status of one failed request. Raises where the cause would fail every other too."""
    if code == 401 or BAD_KEY.search(detail):
        cause = "The endpoint refused the API key"
    elif (code == 402 and not temporary) or (
        code in (200, 400, 403, 429) and not temporary and NO_CREDIT.search(detail)
    ):
        cause = "The account has no credit"
    elif code in (404, 410) or (code in (200, 400) and BAD_MODEL.search(detail)):
        cause = "The model is unknown or retired, or base_url is wrong"
    elif code in (400, 403) and MODERATED.search(detail):
        return "filtered"
    elif code == 403:
        cause = "The key may not use this model"
    elif code in (400, 422) and BAD_SETTING.search(detail):
        cause = "The model does not accept one of the settings"
    elif code in (402, 429):
        return "rate_limited"
    elif code == 408:
        return "timeout"
    elif code == 400 and TOO_LONG.search(detail):
        return "too_long"
    else:
        return "server_error" if code >= 500 else "rejected"
    raise EndpointError(f"{cause} (error {code})")


def refused_setting(code: int, detail: str, sent: set[str]) -> str | None:
    """Which of the settings that were sent an error refuses, if it is one that we can adapt."""
    if code not in (200, 400, 422) or not REFUSAL.search(detail):
        return None
    if any(other_cause.search(detail) for other_cause in (OUT_OF_RANGE, TOO_LONG, MODERATED)):
        return None
    for name in ADAPTABLE:
        # A name with its value after it is only the server's copy of our request.
        if name in sent and re.search(rf"""\b{name}\b(?![\\"']*\s*:\s*-?\d)""", detail):
            return name
    return None


def well_formed(text: str) -> str:
    """The text with a replacement character for each half of an emoji, which no file or request can hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse(raw: bytes) -> dict[str, Any]:
    """A server's JSON object. It is empty if the server sent anything else."""
    try:
        return _object(json.loads(raw.decode("utf-8-sig", "replace")))
    except ValueError, RecursionError:
        return {}


# Any field of a reply can hold anything. Each of these gives its kind of value, or an empty one.
def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [_object(each) for each in value] if isinstance(value, list) else []


def _string(value: Any) -> str:
    return well_formed(value) if isinstance(value, str) else ""


def _number(value: Any, low: float = 0, high: float = 1e12) -> float | None:
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if low <= number <= high and not isinstance(value, bool) else None


def _count(value: Any) -> int | None:
    number = _number(value)
    return None if number is None else round(number)


def _choice(body: dict[str, Any]) -> dict[str, Any]:
    return next(iter(_objects(body.get("choices"))), {})


def error_in(body: dict[str, Any]) -> tuple[int, str] | None:
    """The code and the words of an error that came under HTTP 200."""
    choice = _choice(body)
    if not (error := body.get("error") or choice.get("error")):
        return (200, "the reply ended in an error") if choice.get("finish_reason") == "error" else None
    try:
        detail = json.dumps(error)
    except RecursionError:
        detail = "an error that cannot be read"
    return _count(_object(error).get("code")) or 200, detail


def price(read: int, written: int, prices: Prices) -> float:
    """What these tokens cost."""
    return (read * prices[0] + written * prices[1]) / 1e6


def read_usage(body: dict[str, Any], prices: Prices | None) -> Reply:
    """A reply that holds only the tokens that were billed, and their cost."""
    usage = _object(body.get("usage"))
    read, written, total = (_count(usage.get(f"{kind}_tokens")) for kind in ("prompt", "completion", "total"))
    reasoning = _count(_object(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    if read is not None and total is not None and total - read > (written or 0):
        # Gemini counts its thinking in the total alone.
        if not reasoning and written is not None:
            reasoning = total - read - written
        written = total - read
    elif written is not None and reasoning is not None and reasoning > written:
        written += reasoning
    cost = _number(usage.get("cost"))
    if usage.get("is_byok"):
        # With the user's own provider key, OpenRouter's cost is only its fee.
        upstream = _number(_object(usage.get("cost_details")).get("upstream_inference_cost"))
        cost = None if upstream is None else upstream + (cost or 0)
    if cost is None and prices and read is not None and written is not None:
        cost = price(read, written, prices)
    return Reply(input_tokens=read, output_tokens=written, cost=cost, reasoning_tokens=reasoning)


def _log_probability(entry: dict[str, Any]) -> float | None:
    number = _number(entry.get("logprob"), PLACEHOLDER + 1, 1e-3)  # rounding can leave a sure token just above 0
    return None if number is None else min(number, 0.0)


def _positions(body: dict[str, Any]) -> list[dict[str, Any]]:
    return _objects(_object(_choice(body).get("logprobs")).get("content"))


def has_logprobs(body: dict[str, Any]) -> bool:
    """Whether a completion holds any log-probability. Some providers ignore the request for them."""
    entries = (entry for position in _positions(body) for entry in [position, *_objects(position.get("top_logprobs"))])
    return any(_log_probability(entry) is not None for entry in entries)


def _log_probabilities(positions: list[dict[str, Any]]) -> list[float] | None:
    """The log-probability of each token that was written, or None unless all are known."""
    known = [value for value in map(_log_probability, positions) if value is not None]
    return known if known and len(known) == len(positions) else None


def _after_thought(positions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The positions that follow the last thought."""
    tokens = [_string(position.get("token")) for position in positions]
    end_of_thought = max((mark.end() for mark in THOUGHT_END.finditer("".join(tokens))), default=0)
    ends = accumulate(map(len, tokens))
    return [position for position, end in zip(positions, ends, strict=True) if end > end_of_thought]


def _probabilities(positions: list[dict[str, Any]], form: Form) -> list[float] | None:
    """The recorded slot's probabilities, from the first option that follows the word "answer"."""
    slot = next((part for part in form if isinstance(part, Choice) and part.record_probabilities), None)
    if slot is None:
        return None
    before = ""
    for position in _after_thought(positions):
        token = _string(position.get("token"))
        if token.strip() in slot.options and re.search(r"answer\W*$", before, re.I):
            weights = dict.fromkeys(slot.options, 0.0)
            for rival in _objects(position.get("top_logprobs")):
                option, log_probability = _string(rival.get("token")).strip(), _log_probability(rival)
                if option in weights and log_probability is not None:
                    weights[option] += math.exp(log_probability)
            total = sum(weights.values())
            return [weight / total for weight in weights.values()] if total else None
        before = (before + token)[-40:]
    return None


def _text(content: Any) -> str:
    """A message's content, which is a string or a list of parts."""
    return _string(content) or "".join(_string(part.get("text")) for part in _objects(content))


def split_thought(text: str) -> tuple[str, str]:
    """A text's reasoning and its answer. Either mark may be missing: a template opens, and a token limit cuts off."""
    *closed, rest = THOUGHT_END.split(text)
    answer, *unclosed = THOUGHT_START.split(rest)
    if not closed and not unclosed:
        return "", text
    reasoning = "".join(THOUGHT_START.sub("", part) for part in closed + unclosed)
    return reasoning, answer.removesuffix("<|return|>")


def ends_in_thought(text: str) -> bool:
    """Whether a text opens a thought that it does not close."""
    return bool(THOUGHT_START.search(THOUGHT_END.split(text)[-1]))


def _after(start: str, text: str) -> str:
    """A text without this start, if it has it."""
    start = start.strip()
    return text.lstrip().removeprefix(start) if start and text.lstrip().startswith(start) else text


def _reasoning_and_text(message: dict[str, Any], prefill: str, server: str | None) -> tuple[str, str]:
    """What a message adds to the prefill, wherever the server has put it."""
    parts = "".join(_text(part.get("thinking")) for part in _objects(message.get("content")))  # Mistral's form
    reasoning = _string(message.get("reasoning")) or _string(message.get("reasoning_content")) or parts
    text = _text(message.get("content"))
    if prefill and server == "llama.cpp":  # which may repeat the prefill
        thought, start = split_thought(prefill)
        reasoning, text = _after(thought, reasoning), _after(start, _after(prefill, text))
    if prefill and not ends_in_thought(prefill):
        # vLLM looks for the end of the thought in the new tokens only, and without it calls them reasoning.
        return "", reasoning + text if server == "vllm" else text
    thought, text = split_thought(text)
    return reasoning or thought, text


def _cut_off_thinking(request: Request, usage: Reply) -> bool:
    """Whether a reply that was cut off, with no mark of a thought, was still reasoning."""
    if usage.reasoning_tokens:
        return usage.reasoning_tokens >= (usage.output_tokens or 0)
    return ends_in_thought(request.prefill) if request.prefill else bool(request.thinking)


def read_completion(body: dict[str, Any], request: Request, prices: Prices | None, server: str | None = None) -> Reply:
    """The reply in a body that holds no error."""
    choice, usage = _choice(body), read_usage(body, prices)
    if not isinstance(message := choice.get("message"), dict):
        return replace(usage, text="the reply holds no completion", status="provider_error")
    reasoning, text = _reasoning_and_text(message, request.prefill, server)
    finish = _string(choice.get("finish_reason"))
    if finish == "length" and not reasoning and _cut_off_thinking(request, usage):
        reasoning, text = text, ""
    if refusal := _string(message.get("refusal")):
        text, status = refusal, "refused"
    else:
        status = {"length": "truncated", "content_filter": "filtered"}.get(finish, "ok" if text.strip() else "empty")
    names = (_string(body.get(name)) for name in ("model", "provider", "system_fingerprint"))
    return replace(
        usage,
        text=text.strip() if reasoning else text,
        reasoning=reasoning.rstrip() if request.prefill else reasoning.strip(),
        status=status,
        log_probabilities=_log_probabilities(_positions(body)) if request.record_uncertainty else None,
        probabilities=_probabilities(_positions(body), request.form),
        served_by=" ".join(filter(None, names)) or None,
    )


def served_model(listing: dict[str, Any], name: str) -> dict[str, Any] | None:
    """What a server's list of models says that it serves under a name, without what changes on a restart."""
    models = _objects(listing.get("data"))
    # Ollama adds a tag to the name, and Gemini a prefix.
    named = [model for model in models if model.get("id") in (name, f"{name}:latest", f"models/{name}")]
    if not named and len(models) == 1 and models[0].get("owned_by") not in ("vllm", "library"):
        named = models  # llama.cpp and LM Studio answer to any name with their one model; vLLM and Ollama do not
    if not named or named[0].get("meta", {}) is None:  # llama.cpp's is null while it loads
        return None
    model = named[0]
    names = ["id", "root", "parent", "canonical_slug", "path", "digest", "quantization"]
    if model.get("owned_by") == "library":
        names.append("created")  # Ollama's is when the model was pulled or made; others give the time of the request
    facts = {name: model.get(name) for name in names}
    if "path" not in model:  # llama.cpp's router names the file, and gives these only while it is loaded
        meta = _object(model.get("meta"))
        facts |= {name: meta.get(name) for name in ("n_params", "size", "n_vocab", "n_embd", "n_ctx_train")}
    return {name: value for name, value in facts.items() if isinstance(value, str | int)} or None
