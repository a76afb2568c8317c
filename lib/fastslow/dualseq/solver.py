"""A trained model that plays the Game of 24."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from fastslow.dualseq import game24
from fastslow.dualseq.checker import makes_24
from fastslow.dualseq.decoding import generate
from fastslow.dualseq.model import DualModel
from fastslow.dualseq.semantics import END, EOS, RMV_S, compress

MAX_BUDGET, BATCH = 100, 256


def sentences(tokens: Sequence[str]) -> list[str]:
    """Tokens as lines of text: a move, an action, or whatever else the model wrote."""
    lines = re.sub(f"({RMV_S}|{END})", r"\n\1\n", " ".join(tokens)).replace(EOS, "\n").split("\n")
    return [
        re.sub(r"^(\d+ [-+*/] \d+) (\d+) ([\d ]+)$", r"\1 = \2 (left: \3)", line.strip())
        for line in lines
        if line.strip()
    ]


@dataclass(frozen=True)
class Attempt:
    puzzle: game24.Numbers
    tokens: list[str]  # T, with the prompt

    @property
    def thought(self) -> str:
        return "\n".join(sentences(self.tokens[game24.PROMPT_LENGTH :]))

    @property
    def output(self) -> str:
        return "\n".join(line for line in sentences(compress(self.tokens)[game24.PROMPT_LENGTH :]) if line != END)

    @property
    def moves(self) -> int:
        return _moves(self.tokens)

    @property
    def outcome(self) -> str:
        """Solved, wrong (the model ended on something else), or unfinished."""
        if self.tokens[-1] != END:
            return "unfinished"
        return "solved" if makes_24(self.puzzle, self.output) else "wrong"


def _moves(tokens: Sequence[str]) -> int:
    """Sentences begun, whether kept or removed."""
    breaks = (EOS, RMV_S, END)
    response = tokens[game24.PROMPT_LENGTH :]
    return sum(
        before in breaks and token not in breaks for before, token in zip([EOS, *response], response, strict=False)
    )


def _numbers(puzzle: str | Iterable[int]) -> game24.Numbers:
    parts = puzzle.replace(",", " ").split() if isinstance(puzzle, str) else puzzle
    numbers = [int(part) if str(part).isdecimal() else 0 for part in parts] if isinstance(parts, Iterable) else []
    if len(numbers) != 4 or not all(1 <= number <= game24.LARGEST_GIVEN for number in numbers):
        raise ValueError(f"A puzzle is four whole numbers from 1 to {game24.LARGEST_GIVEN}; this one is {puzzle!r}.")
    return tuple(sorted(numbers))


@dataclass(frozen=True)
class Solver:
    model: DualModel

    def solve(
        self, puzzles: Iterable[str | Iterable[int]], budget: int = 20, seed: int = 0, temperature: float = 1.0
    ) -> list[Attempt]:
        """One attempt a puzzle, of at most `budget` moves, removed ones included."""
        if not isinstance(budget, Integral) or not 1 <= budget <= MAX_BUDGET:
            raise ValueError(f"budget must be a whole number of moves from 1 to {MAX_BUDGET}; it is {budget!r}.")
        if not temperature >= 0 or seed < 0:
            raise ValueError("temperature and seed must be 0 or more.")
        given = [_numbers(puzzle) for puzzle in ([puzzles] if isinstance(puzzles, str) else puzzles)]

        def overspent(thought: list[str]) -> bool:
            return thought[-2] in (EOS, RMV_S) and _moves(thought) > budget

        attempts = []
        for start in range(0, len(given), BATCH):
            batch = given[start : start + BATCH]
            thoughts = generate(
                self.model,
                game24.VOCABULARY,
                [game24.prompt(puzzle) for puzzle in batch],
                [(seed, *puzzle) for puzzle in batch],
                lambda thought: thought[-1] == END or overspent(thought),
                game24.PROMPT_LENGTH + game24.LONGEST_MOVE * budget + 1,
                temperature,
            )
            attempts += [
                Attempt(puzzle, thought[:-1] if overspent(thought) else thought)
                for puzzle, thought in zip(batch, thoughts, strict=True)
            ]
        return attempts
