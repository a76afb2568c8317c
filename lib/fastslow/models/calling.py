"""One request to an endpoint: its body, its retries, the settings that the provider refuses, and our secrets."""

import base64
import json
import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import Any

from PIL.Image import Image
lazy import openai

from fastslow.models import completions
from fastslow.models.completions import EndpointError
from fastslow.models.forms import FAILURES, Reply, Request, ask_for_form
from fastslow.models.spending import Budget, Size
from fastslow.readers.pictures import as_png
lazy from fastslow.models.endpoint import Endpoint

LONGEST_WAIT = 120  # seconds; a server that asks for more is asked again on the next run
GATEWAY_TIMEOUTS = (408, 504, 524)  # the model behind the gateway may still have finished, and billed
TEMPLATE_TOKENS = 300  # allowed for a chat template and its default system prompt
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
# A good reply repeats the values of these fields of extra_body.
REPEATED_FIELDS = re.compile(r"response_format|structured_outputs|guided_\w+|json_schema|grammar|stop|tools|models?")


@dataclass(frozen=True)
class RequestAttempt:
    """What came of sending a request once: a reply, or the code and the words of the server's error."""

    reply: Reply = field(default_factory=Reply)
    billable: bool = False
    error: tuple[int, str] | None = None
    under_200: bool = False
    retry_after: float | None = None


class Caller:
    """One run's connection to an endpoint. Its threads all call `reply`."""

    def __init__(self, endpoint: Endpoint, api_key: str | None) -> None:
        self.endpoint, self.extra = endpoint, endpoint.extra_body or {}
        self.secrets = Secrets(api_key, self.extra)
        self.stopping = threading.Event()
        self.refused: set[str] = set()  # settings without which a request has succeeded
        self.lacked_logprobs = self.lacked_switch = False
        self.budget = None
        if endpoint.max_cost:
            self.budget = Budget(endpoint.max_cost, endpoint.prices, endpoint.base_url, endpoint.name, endpoint.timeout)
        # Retries are ours: the client's would repeat a request with no credit, and miss an error under HTTP 200.
        self.client = openai.OpenAI(
            base_url=endpoint.base_url, api_key=api_key or "none", timeout=endpoint.timeout, max_retries=0
        )
        # The client takes these from the environment and would send them to any host.
        custom = [line.split(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        private = [] if endpoint.host == "api.openai.com" else ["OpenAI-Organization", "OpenAI-Project", *custom]
        self.headers: dict[str, Any] = dict.fromkeys(private, openai.omit)
        self.headers["Authorization"] = f"Bearer {self.client.api_key}"
        self.encoded = lru_cache(4 * endpoint.concurrency)(_encode)

    def list_models(self, seconds: float) -> dict[str, Any]:
        """The server's answer to GET /models."""
        raw = self.client.get("/models", cast_to=bytes, options={"headers": self.headers, "timeout": seconds})
        return completions.parse(raw)

    def reply(self, request: Request) -> Reply:
        """The outcome of a request, after its retries. Its cost is that of all the attempts that reported one."""
        if reason := self.endpoint.unsupported(request):
            raise ValueError(reason)
        wanted, size = self._body(request)
        switch = self._thinking_switch(request)
        refused, retried, costs = set(self.refused), 0, []
        while True:
            body = _without(wanted, refused) | self.extra | switch
            attempt = self._attempt(body, size, request)
            if attempt.reply.cost is not None:
                costs.append(attempt.reply.cost)
            if attempt.error and (name := completions.refused_setting(*attempt.error, body.keys() - self.extra.keys())):
                refused.add(name)
                continue
            reply = self._reply_in(attempt)
            wait = min(0.5 * 2 ** min(retried, 4), 8) if attempt.retry_after is None else attempt.retry_after
            worth_retrying = reply.status in FAILURES - {"rejected"} and wait <= LONGEST_WAIT
            if not worth_retrying or retried == self.endpoint.retries or self.stopping.wait(wait):
                break
            retried += 1
        if reply.status not in FAILURES and not attempt.error:
            self.refused |= refused
        sent = self._departures(wanted, refused) | (reply.sent or {})
        thought_unasked = request.thinking is False and (reply.reasoning or reply.reasoning_tokens)
        if not switch and (request.thinking or thought_unasked):
            self.lacked_switch = True
            sent["thinking"] = "left at the model's default"
        return replace(reply, cost=sum(costs) if costs else None, sent=sent or None)

    def warn(self) -> None:
        """Tell the user where the provider did not do as asked, in a way that changes the results."""
        if "temperature" in self.refused:
            warnings.warn(f"{self.endpoint.name} refuses `temperature`, so it sampled at its default.", stacklevel=2)
        if self.lacked_switch:
            warnings.warn(
                f"This endpoint has no thinking switch that we know, so {self.endpoint.name} thought or not as it "
                'usually does, whatever was asked. On vLLM or llama.cpp, give server="vllm" or server="llama.cpp".',
                stacklevel=2,
            )
        if self.lacked_logprobs:
            warnings.warn(
                f"{self.endpoint.name} was asked for logprobs, and some or all replies came without them, so their "
                "probabilities are missing. On OpenRouter, give extra_body={'provider': {'require_parameters': True}}.",
                stacklevel=2,
            )

    def _body(self, request: Request) -> tuple[dict[str, Any], Size]:
        """The request as we would like to send it, apart from `extra_body`, and the most tokens that it can take."""
        endpoint = self.endpoint
        text = completions.well_formed(ask_for_form(request.prompt, request.form) if request.form else request.prompt)
        prefill = completions.well_formed(request.prefill)
        content: Any = text
        read = TEMPLATE_TOKENS + len((text + prefill).encode())  # no token is shorter than a byte
        if request.picture:
            url, picture_tokens = self.encoded(request.picture)
            content = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
            read += picture_tokens
        limit = request.max_tokens if request.max_tokens and not request.form else endpoint.max_tokens
        body: dict[str, Any] = {
            "model": endpoint.name,
            "messages": [{"role": "user", "content": content}],
            "temperature": request.temperature,
            "seed": request.seed,
            "max_completion_tokens" if endpoint.host == "api.openai.com" else "max_tokens": limit,
        }
        if request.top_p is not None:
            body["top_p"] = request.top_p
        if prefill:
            message, continued = _continuation(prefill, endpoint.server)
            body["messages"].append(message)
            body |= {"continue_final_message": continued, "add_generation_prompt": False}
        if endpoint.logprobs:
            body |= {"logprobs": True, "top_logprobs": 20}
        # extra_body can raise the limit, or ask for several replies.
        final = {name: value for name, value in (body | self.extra).items() if isinstance(value, int | float)}
        written = max(final.get(name, 0) for name in TOKEN_LIMITS) or limit
        return body, Size(read, round(written * final.get("n", 1)))

    def _thinking_switch(self, request: Request) -> dict[str, Any]:
        """The field that turns thinking on or off, where we know it. It keeps the user's other values in that field."""
        if request.thinking is None:
            return {}
        if self.endpoint.server:
            own = self.extra.get("chat_template_kwargs") or {}
            return {"chat_template_kwargs": {**own, "enable_thinking": request.thinking}}
        if self.endpoint.host == "openrouter.ai":
            own = self.extra.get("reasoning") or {}  # an effort given here would turn it on again
            return {"reasoning": {**own, "enabled": True} if request.thinking else {"enabled": False}}
        return {}

    def _departures(self, wanted: dict[str, Any], refused: set[str]) -> dict[str, Any]:
        """How the body that was sent differs from the one that was wanted. None marks a setting that was left out."""
        adapted = _without(wanted, refused)
        changed = {name: adapted.get(name) for name in sorted(wanted.keys() ^ adapted.keys())}
        return changed | {name: "from extra_body" for name in completions.ADAPTABLE if name in self.extra}

    def _attempt(self, body: dict[str, Any], size: Size, request: Request) -> RequestAttempt:
        if not self.budget:
            return self._send(body, request)
        ticket = self.budget.reserve(size, self.stopping)
        attempt = RequestAttempt(Reply(status="provider_error"), billable=True)  # stands if sending raises
        try:
            attempt = self._send(body, request)
        finally:
            self.budget.settle(ticket, size, attempt.reply, attempt.billable)
        return attempt

    def _send(self, body: dict[str, Any], request: Request) -> RequestAttempt:
        try:
            raw = self.client.post("/chat/completions", body=body, cast_to=bytes, options={"headers": self.headers})
        except openai.APIConnectionError as failure:
            status = "timeout" if isinstance(failure, openai.APITimeoutError) else "connection_error"
            connected = type(failure.__cause__).__name__ not in ("ConnectError", "ConnectTimeout")
            return RequestAttempt(Reply(status=status), billable=connected)
        except openai.APIStatusError as failure:
            return RequestAttempt(
                Reply(status="timeout" if failure.status_code in GATEWAY_TIMEOUTS else "rejected"),
                billable=failure.status_code in GATEWAY_TIMEOUTS,
                error=(failure.status_code, failure.response.content.decode(errors="replace")),
                retry_after=_retry_after(failure.response.headers.get("retry-after", "")),
            )
        completion = completions.parse(raw)
        if error := completions.error_in(completion):
            usage = replace(completions.read_usage(completion, self.endpoint.prices), status="provider_error")
            return RequestAttempt(usage, billable=error[0] in GATEWAY_TIMEOUTS, error=error, under_200=True)
        reply = completions.read_completion(completion, request, self.endpoint.prices, self.endpoint.server)
        written = reply.text and reply.status in ("ok", "truncated")
        if body.get("logprobs") and written and not completions.has_logprobs(completion):
            self.lacked_logprobs = True
            reply = replace(reply, sent={"logprobs": "ignored"})
        return RequestAttempt(reply, billable=True)

    def _reply_in(self, attempt: RequestAttempt) -> Reply:
        """An attempt as a reply with no secret in it. Raises if its error would fail every other request too."""
        if not attempt.error:
            return self.secrets.struck_from_reply(attempt.reply)
        code, detail = attempt.error
        shown = self.secrets.struck_from_error(detail)[:400]
        try:
            status = completions.failure_status(code, detail, temporary=attempt.retry_after is not None)
        except EndpointError as cause:
            raise EndpointError(f"{cause}: {shown}") from None
        if attempt.under_200 and status in FAILURES:
            status = "provider_error"
        return replace(attempt.reply, text=shown, status=status)


class Secrets:
    """The key and the values of `extra_body`, which a server may repeat."""

    def __init__(self, api_key: str | None, extra_body: dict[str, Any]) -> None:
        # A local server's placeholder key, such as "none", is no secret and may be a word of the reply.
        key = {api_key: "[key]"} if api_key and len(api_key) >= 8 else {}
        self.in_errors = {value: "[extra_body]" for value in _leaves(extra_body) if len(value) >= 3} | key
        # A reply is a result, so it keeps short values and plain words, which a model may write by itself.
        private = _leaves([value for name, value in extra_body.items() if not REPEATED_FIELDS.fullmatch(name)])
        unlike_words = [value for value in private if len(value) >= 8 and not re.fullmatch("[A-Z]?[a-z]{,12}", value)]
        self.in_replies = dict.fromkeys(unlike_words, "[extra_body]") | key

    def struck_from_error(self, text: str) -> str:
        return _strike(text, self.in_errors)

    def struck_from_reply(self, reply: Reply) -> Reply:
        return replace(
            reply,
            text=_strike(reply.text, self.in_replies),
            reasoning=_strike(reply.reasoning, self.in_replies),
            served_by=reply.served_by and _strike(reply.served_by, self.in_replies),
        )


def _leaves(value: Any) -> Iterator[str]:
    """Every text and number in a JSON value."""
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _strike(text: str, marks: dict[str, str]) -> str:
    """The text with each secret replaced by its mark, as it is written plainly and inside JSON."""
    for secret in sorted(marks, key=len, reverse=True):
        escaped = json.dumps(secret)[1:-1]
        unicode_kept = json.dumps(secret, ensure_ascii=False)[1:-1]
        for spelling in (json.dumps(escaped)[1:-1], escaped.replace("/", "\\/"), escaped, unicode_kept, secret):
            text = text.replace(spelling, marks[secret])
    return text


def _without(body: dict[str, Any], refused: set[str]) -> dict[str, Any]:
    """The body without the refused settings. The token limit takes its other name, since the cap relies on it."""
    kept = {name: value for name, value in body.items() if name not in refused}
    if "max_tokens" in refused:
        kept["max_completion_tokens"] = body["max_tokens"]
    return kept


def _continuation(prefill: str, server: str | None) -> tuple[dict[str, str], bool | str]:
    """The assistant's unfinished message, and the value of `continue_final_message` that goes with it."""
    if server == "vllm":
        return {"role": "assistant", "content": prefill}, True
    # llama.cpp writes the marks around a thought itself.
    thought, start = completions.split_thought(prefill)
    message = {"role": "assistant", "reasoning_content": thought, "content": start}
    return message, "reasoning_content" if completions.ends_in_thought(prefill) else "content"


def _encode(picture: Callable[[], Image]) -> tuple[str, int]:
    """A picture as a URL, and the tokens allowed for it: providers bill by the picture or by its area."""
    image = picture()
    return f"data:image/png;base64,{base64.b64encode(as_png(image)).decode()}", 1200 + image.width * image.height // 750


def _retry_after(header: str) -> float | None:
    """The seconds that a Retry-After header asks us to wait."""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", header):
        return float(header)
    try:
        date = parsedate_tz(header)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except ValueError, OverflowError:
        return None
