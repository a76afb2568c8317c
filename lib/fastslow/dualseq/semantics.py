"""The two sequences. The thought T holds every token, and the output S = Comp(T) is what its actions leave."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

USER, MODEL, EOS, END = "<USER>", "<MODEL>", "<EOS>", "<END>"
RMV_T, RMV_S, RMV_R = "<RMV-T>", "<RMV-S>", "<RMV-R>"
TURNS = frozenset((USER, MODEL, END))
NEVER = 1 << 30

Effect = Callable[["Sequences"], str | None]
ACTIONS: dict[str, Effect] = {}  # the registry; `actions` fills it


def action(token: str) -> Callable[[Effect], Effect]:
    """Register what an action token does. If the function returns a token, that is written to S at the cursor."""
    if not re.fullmatch(r"<[A-Z][A-Z0-9-]*>", token) or token in (*TURNS, EOS):
        raise ValueError(f"An action is a name in capitals, such as <UNDO>, and not a marker of dialogue: {token!r}.")

    def register(effect: Effect) -> Effect:
        ACTIONS[token] = effect
        return effect

    return register


@dataclass
class Sequences:
    """T, and S up to the cursor as a stack of T's timestamps, which count from 0."""

    removed_tokens: int = 2  # by one <RMV-T>; the paper's footnote implies 2
    thought: list[str] = field(default_factory=list)
    stack: list[int] = field(default_factory=list)
    # For each timestamp:
    shown: list[str] = field(default_factory=list)  # the token that the model reads in S
    depth: list[int] = field(default_factory=list)  # its place in S
    leaves: list[int] = field(default_factory=list)  # the timestamp from which it is no longer on the stack
    top: list[int] = field(default_factory=list)  # the timestamp of the stack's last token
    summary: list[int] = field(default_factory=list)  # its place in the summary; see `memory.summarised`
    # What actions may change:
    floor: int = 0  # no action reaches past the last <MODEL>, or an open question
    ahead: list[str] = field(default_factory=list)  # S after the cursor, the nearest token last
    outer: list[tuple[int, list[str]]] = field(default_factory=list)  # `floor` and `ahead` outside each open question
    silent: bool = False  # tokens enter T alone
    commenting: bool = False  # the same, until the sentence ends
    clipboard: list[str] = field(default_factory=list)  # it outlasts a turn
    reply: list[str] = field(default_factory=list)  # a tool's tokens, which come next whatever the model predicts
    replied: list[int] = field(default_factory=list)  # the timestamps of such tokens
    skipped: dict[int, list[str]] = field(default_factory=dict)  # what lay after the cursor when a turn ended

    def __post_init__(self) -> None:
        if self.removed_tokens < 1:
            raise ValueError("<RMV-T> must remove at least 1 token.")

    @property
    def output(self) -> list[str]:
        """S as the user sees it: the stack, and whatever lies after the cursor."""
        tokens = []
        for time in self.stack:
            tokens += [*self.skipped.get(time, []), self.shown[time]]
        tokens += reversed(self.ahead)
        for _, ahead in reversed(self.outer):
            tokens += reversed(ahead)
        return [token for token in tokens if token not in ACTIONS]

    def sentence_start(self) -> int:
        """Where the sentence before the cursor begins. The top token belongs to it, whether or not it ends it."""
        places = range(len(self.stack) - 2, self.floor - 1, -1)
        return next((place + 1 for place in places if self.shown[self.stack[place]] == EOS), self.floor)

    def cut(self, size: int) -> list[str]:
        """Take tokens off the stack until `size` are left, but none below the floor. Returns them."""
        taken = self.stack[max(size, self.floor) :]
        del self.stack[max(size, self.floor) :]
        for time in taken:
            self.leaves[time] = len(self.thought)
        return [self.shown[time] for time in taken]

    def close_question(self) -> None:
        """Remove the innermost open question and its working."""
        self.cut(0)
        self.floor, self.ahead = self.outer.pop()

    def _end_turn(self) -> None:
        while self.outer:
            self.close_question()
        if self.ahead:
            self.skipped[len(self.thought)] = self.ahead[::-1]
            self.ahead = []
        self.silent = self.commenting = False

    def write(self, token: str) -> None:
        """Add a token to T, and carry out its effect on S."""
        now = len(self.thought)
        kept: str | None = token
        if self.reply:
            del self.reply[0]
            self.replied.append(now)
        if token in ACTIONS:
            kept = ACTIONS[token](self)
        elif token in TURNS:
            self._end_turn()
        elif self.silent or self.commenting:
            kept = None
            if token == EOS:
                self.commenting = False
        self.thought.append(token)
        self.shown.append(token if kept is None else kept)
        self.depth.append(len(self.stack))
        # For the model, a token that S does not keep still holds a place on top of it, for its own step.
        self.leaves.append(now + 1 if kept is None else NEVER)
        if kept is not None:
            self.stack.append(now)
        self.top.append(self.stack[-1] if self.stack else now)
        # After a removal, the summary goes on from the end of what was removed.
        last = self.top[-2] if now and self.top[-1] < self.top[-2] else now - 1
        self.summary.append(self.summary[last] + 1 if now else 0)
        if token == MODEL:
            self.floor = len(self.stack)


def is_break(token: str) -> bool:
    """Any other token after one of these begins a move."""
    return token in ACTIONS or token in (EOS, MODEL, END)


def replay(tokens: Iterable[str], removed_tokens: int = 2) -> Sequences:
    """The two sequences after some tokens."""
    if isinstance(tokens, str):
        raise ValueError("tokens must be a list of token strings, not one string. Try text.split().")
    sequences = Sequences(removed_tokens)
    for token in tokens:
        sequences.write(token)
    return sequences


def compress(tokens: Iterable[str], removed_tokens: int = 2) -> list[str]:
    """The paper's Comp: the output that a thought sequence leaves."""
    return replay(tokens, removed_tokens).output
