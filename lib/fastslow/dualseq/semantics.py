"""The two sequences. The thought T holds every token, and the output S = Comp(T) is what survives its removals."""

from collections.abc import Iterable
from dataclasses import dataclass, field

USER, MODEL, EOS, END = "<USER>", "<MODEL>", "<EOS>", "<END>"
RMV_T, RMV_S, RMV_R, PYTHON = "<RMV-T>", "<RMV-S>", "<RMV-R>", "<PYTHON>"
ACTIONS = (RMV_T, RMV_S, RMV_R, PYTHON)  # these enter T alone
NEVER = 1 << 30


@dataclass
class Sequences:
    """T, and S as a stack of T's timestamps, which count from 0."""

    removed_tokens: int = 2  # by one <RMV-T>; the paper's footnote implies 2
    thought: list[str] = field(default_factory=list)
    stack: list[int] = field(default_factory=list)
    depth: list[int] = field(default_factory=list)  # each token's place in S when it was written
    leaves: list[int] = field(default_factory=list)  # the timestamp from which each token is no longer in S
    top: list[int] = field(default_factory=list)  # the timestamp of S's last token after each step
    floor: int = 0  # no removal reaches past the last <MODEL>

    def __post_init__(self) -> None:
        if self.removed_tokens < 1:
            raise ValueError("<RMV-T> must remove at least 1 token.")

    @property
    def output(self) -> list[str]:
        return [self.thought[time] for time in self.stack]

    def _kept_by(self, action: str) -> int:
        size = len(self.stack)
        if action == RMV_S:
            # The top token belongs to the last sentence, whether or not it ends it.
            ends = (
                place + 1 for place in range(size - 2, self.floor - 1, -1) if self.thought[self.stack[place]] == EOS
            )
            return next(ends, self.floor)
        return {RMV_T: max(self.floor, size - self.removed_tokens), RMV_R: self.floor}.get(action, size)

    def write(self, token: str) -> None:
        now = len(self.thought)
        if token in ACTIONS:
            kept = self._kept_by(token)
            for time in self.stack[kept:]:
                self.leaves[time] = now
            del self.stack[kept:]
        self.thought.append(token)
        self.depth.append(len(self.stack))
        # For the model, an action also holds a place on top of S, for its own step only.
        self.leaves.append(now + 1 if token in ACTIONS else NEVER)
        if token not in ACTIONS:
            self.stack.append(now)
        self.top.append(self.stack[-1] if self.stack else now)
        if token == MODEL:
            self.floor = len(self.stack)


def replay(tokens: Iterable[str], removed_tokens: int = 2) -> Sequences:
    if isinstance(tokens, str):
        raise ValueError("tokens must be a list of token strings, not one string. Try text.split().")
    sequences = Sequences(removed_tokens)
    for token in tokens:
        sequences.write(token)
    return sequences


def compress(tokens: Iterable[str], removed_tokens: int = 2) -> list[str]:
    """The paper's Comp: the output that a thought sequence leaves."""
    return replay(tokens, removed_tokens).output
