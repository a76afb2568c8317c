"""What a chat completion, or an error in its place, means for a run."""

import math
import re
from typing import Any

from fastslow.models.forms import Choice, Form, Reply

NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|credit|funds|balance)|credit balance|billing[_ ]hard[_ ]limit", re.I)
BAD_MODEL = re.compile(
    r"model[_ ]not[_ ]found|(?:invalid|unknown|not a valid|no such) model|no endpoints found"
    r"|model\b.{0,80}(?:does not exist|not found|retired|deprecated|decommissioned|no longer|not supported)",
    re.I,
)
BAD_KEY = re.compile(r"(?:invalid|incorrect|expired)[_ ]api[_ ]key|api key (?:is )?(?:not valid|invalid|expired)", re.I)
BAD_SETTING = re.compile(r"unsupported[_ ](?:parameter|value)|unrecognized request argument", re.I)
MODERATED = re.compile(r"moderation|flagged|content[_ ](?:policy|filter|management)", re.I)
TOO_LONG = re.compile(r"context[_ ](?:length|size|window)", re.I)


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
    elif code == 400 and BAD_SETTING.search(detail):
        cause = "The model does not accept one of the settings"
    elif code in (402, 429):
        return "rate_limited"
    elif code == 408:
        return "timeout"
    elif code == 400 and TOO_LONG.search(detail):
        return "too_long"
    else:
        return "server_error" if code >= 500 else "rejected"
    raise EndpointError(f"{cause} (error {code}): {detail[:400]}")


def error_in(body: Any) -> Any:
    """The error in a reply that came under HTTP 200, or None if it is a completion."""
    if not isinstance(body, dict):
        return "the reply is not a JSON object"
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    broken = choice.get("finish_reason") == "error" or not isinstance(choice.get("message"), dict)
    return body.get("error") or choice.get("error") or ("the reply holds no completion" if broken else None)


def _probabilities(choice: dict[str, Any], form: Form) -> list[float] | None:
    """The recorded slot's probabilities, from the first option that follows the word "answer"."""
    slot = next((part for part in form if isinstance(part, Choice) and part.record_probabilities), None)
    before = ""
    for position in (choice.get("logprobs") or {}).get("content") or []:
        if slot and position["token"].strip() in slot.options and re.search(r"answer\W*$", before, re.I):
            rivals = [rival for rival in position.get("top_logprobs") or [] if rival["logprob"] > -9999]
            weights = [
                sum(math.exp(rival["logprob"]) for rival in rivals if rival["token"].strip() == option)
                for option in slot.options
            ]
            return [weight / sum(weights) for weight in weights] if sum(weights) else None
        before += position["token"]
    return None


def read_completion(body: dict[str, Any], form: Form, prices: tuple[float, float] | None) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    text, finish = choice["message"].get("content") or "", choice.get("finish_reason")
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    if refusal := choice["message"].get("refusal"):
        text, status = refusal, "refused"
    else:
        status = {"length": "truncated", "content_filter": "filtered"}.get(finish, "ok" if text.strip() else "empty")
    read, written, cost = usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("cost")
    if cost is None and prices and read is not None and written is not None:
        cost = (read * prices[0] + written * prices[1]) / 1e6
    served_by = " ".join(str(body[name]) for name in ("model", "provider", "system_fingerprint") if body.get(name))
    return Reply(text, status, read, written, cost, _probabilities(choice, form), served_by or None)
