"""A model behind an OpenAI-compatible endpoint."""

import json
import math
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

from fastslow.models.calling import Caller
from fastslow.models.completions import EndpointError, Prices, served_model
from fastslow.models.dispatch import dispatch
from fastslow.models.forms import Conversation, Request
from fastslow.store import digest

KEY_VARIABLES = {"openrouter.ai": "OPENROUTER_API_KEY", "api.openai.com": "OPENAI_API_KEY"}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
SERVERS = ("vllm", "llama.cpp")  # those whose thinking switch and prefill we know
LISTING_SECONDS = 3  # the longest that stored replies wait for a server to say what it serves


def _is_amount(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


@dataclass(frozen=True)
class Endpoint:
    """A model's name and address, and the options that the manual's page on endpoints describes."""

    name: str
    base_url: str
    concurrency: int = 8
    api_key_env: str | None = field(default=None, repr=False)  # in case it was given the key itself
    max_tokens: int = 1024
    timeout: float = 120
    retries: int = 3
    max_cost: float | None = None
    prices: Prices | None = None
    logprobs: bool = False
    extra_body: dict[str, Any] | None = field(default=None, repr=False)
    server: str | None = None

    packages: ClassVar = ("openai",)

    def __post_init__(self) -> None:
        address = urlsplit(self.base_url)
        if address.scheme not in ("http", "https") or not address.hostname or "@" in address.netloc or address.query:
            raise ValueError(
                "base_url must be a plain address such as https://openrouter.ai/api/v1, with no key or password in it. "
                "Name the environment variable that holds the key in api_key_env."
            )
        whole = all(isinstance(count, int) for count in (self.concurrency, self.retries, self.max_tokens))
        if not whole or not 1 <= self.concurrency <= 256 or self.retries < 0 or self.max_tokens < 1:
            raise ValueError("concurrency must be from 1 to 256, retries at least 0, and max_tokens at least 1.")
        if not (_is_amount(self.timeout) and self.timeout > 0):
            raise ValueError("timeout must be a number of seconds above 0.")
        if self.max_cost is not None and not (_is_amount(self.max_cost) and self.max_cost > 0):
            raise ValueError("max_cost must be a number above 0.")
        pair = isinstance(self.prices, tuple | list) and len(self.prices) == 2 and all(map(_is_amount, self.prices))
        if self.prices is not None and not pair:
            raise ValueError("prices must be two numbers, 0 or more: (input, output) per million tokens.")
        if self.server not in (None, *SERVERS):
            raise ValueError(f"server is {self.server!r}; it must be {' or '.join(SERVERS)}, or left out.")
        try:
            json.dumps({**(self.extra_body or {})}, allow_nan=False, sort_keys=True)
        except TypeError, ValueError, RecursionError:
            raise ValueError("extra_body must be a dictionary that JSON can hold.") from None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def key(self) -> dict[str, Any]:
        """All that can change a reply. Pass it through `store.without_secrets` before showing it."""
        key: dict[str, Any] = {"model": self.name, "mode": "parsed", "base_url": self.base_url.rstrip("/")}
        key |= {"max_tokens": self.max_tokens, "logprobs": self.logprobs, "extra_body": self.extra_body}
        return key | ({"server": self.server} if self.server else {})

    def _api_key(self) -> str | None:
        """The key that belongs to this host, if there is one."""
        variable = self.api_key_env or KEY_VARIABLES.get(self.host)
        if not variable:
            paired = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") == self.base_url.rstrip("/")
            return os.environ.get("OPENAI_API_KEY", "").strip() or None if paired else None
        if urlsplit(self.base_url).scheme == "http" and self.host not in LOOPBACK:
            raise EndpointError("A key is not sent unencrypted to another machine. Use https.")
        if not (key := os.environ.get(variable, "").strip()):
            # api_key_env is not repeated, in case it was given the key itself.
            named = "that api_key_env names" if self.api_key_env else variable
            raise EndpointError(f"{self.host} needs a key: set the environment variable {named}.")
        return key

    def fingerprint(self) -> str | None:
        """A hash of what the server says it now serves under this name. None if it does not say, or not in time."""
        import openai  # noqa: F401 (its second of loading is not the server's time)

        try:
            api_key = self._api_key()
        except EndpointError:
            api_key = None
        served = []

        def ask() -> None:
            with suppress(Exception):  # no fault of a server or a network may block stored replies
                caller = Caller(self, api_key)
                with caller.client:
                    served.append(served_model(caller.list_models(LISTING_SECONDS), self.name))

        # The client's timeout does not cover looking up a name, or a reply that trickles in.
        thread = threading.Thread(target=ask, daemon=True)
        thread.start()
        thread.join(LISTING_SECONDS)
        return digest(served[0], length=12) if served and served[0] else None

    def unsupported(self, request: Request) -> str | None:
        """Why this endpoint cannot do as a request asks, if it cannot."""
        if request.adapter:
            return "An adapter needs a local model, and cannot be sent to an endpoint."
        if request.prefill and not self.server:
            return (
                "This strategy continues a reply that has been begun, which a chat endpoint cannot do in general. "
                'If the server is vLLM or llama.cpp, give server="vllm" or server="llama.cpp".'
            )
        return None

    def made(self) -> dict[str, Any]:
        return {}

    def converse(self, conversations: Iterable[Conversation]) -> None:
        """Answer every conversation's requests."""
        caller = Caller(self, self._api_key())
        with caller.client:
            try:
                dispatch(conversations, caller.reply, self.concurrency, caller.stopping)
            finally:
                caller.warn()
