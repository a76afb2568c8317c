"""Tasks that are a search: a move is one sentence, and <RMV-S> takes it back."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar

from fastslow.dualseq.semantics import END, EOS, RMV_S
from fastslow.dualseq.tasks.task import Labels, Puzzle, Sentence, Task

State = tuple[int, ...]  # a puzzle is its own first state
REMOVAL, ENDING = (RMV_S,), (END,)


@dataclass(frozen=True)
class Search(Task):
    """A task given by its states and moves, from which its teacher is derived."""

    foresight: ClassVar[bool]  # whether the teacher removes a losing move at once, or only when nothing is left to try
    patience: float = 3  # after this many failures at a state, half of the teacher's moves are any untried one

    def settings(self) -> dict[str, Any]:
        return {"patience": self.patience}

    @abstractmethod
    def moves(self, state: State) -> dict[Sentence, State]:
        """Each legal move, and the state that it leaves."""

    @abstractmethod
    def winning(self, puzzle: Puzzle, state: State) -> Collection[Sentence]:
        """The moves after which the puzzle can still be solved."""

    @abstractmethod
    def is_goal(self, state: State) -> bool:
        """Whether a state solves its puzzle."""

    @abstractmethod
    def dead_end(self, puzzle: Puzzle, rng: Random) -> list[str]:
        """A first move that leads nowhere, with its removal."""

    @abstractmethod
    def says_solved(self, puzzle: Puzzle, output: str) -> bool:
        """Whether an output claims success. It is not checked."""

    def walk(self, puzzle: Puzzle, step: Callable[[Path], Sentence], budget: int) -> list[str]:
        """The thought that `step` writes, until it ends or has made `budget` moves."""
        thought, path = self.prompt(puzzle), Path(self, puzzle)
        while thought[-1] != END:
            sentence = ENDING if path.state and self.is_goal(path.state) else step(path)
            if sentence[-1] == EOS:  # a move, and not a removal or the end
                budget -= 1
            if budget < 0:
                break
            thought += sentence
            path.follow(sentence)
        return thought

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        return self.walk(puzzle, lambda path: rng.choice(list(path.winning())), self.budget)

    def depth_first(self, puzzle: Puzzle, rng: Random, budget: int) -> list[str]:
        """A search in random order that makes no slip and knows nothing of which moves are good."""
        return self.walk(puzzle, lambda path: rng.choice(path.untried() or [path.way_out()]), budget)

    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        start = len(self.prompt(puzzle))
        labels: Labels = [None] * (start - 1)
        path = Path(self, puzzle)
        plan = self._plan(path, rng, removals)
        for token in thought[start:]:
            place = len(path.written)
            labels.append(plan[place] if plan else None)
            path.follow((token,))
            if not path.written or (plan and plan[place] != token):
                plan = self._plan(path, rng, removals)
        goes_on = plan and thought[-1] != END
        return [*labels, plan[len(path.written)] if goes_on else None]

    def _plan(self, path: Path, rng: Random, removals: bool) -> Sentence:
        """How the sentence under way should go on; empty if it is past saving.

        Until a move has failed the teacher picks only winning ones, so the model learns to retract without learning to
        err. After that it picks more and more at random: a model that has its training puzzles by heart would
        otherwise never learn what to do when its favourite move fails.
        """
        written, winning = path.written, path.winning()
        if not written:
            if path.state and self.is_goal(path.state):
                return ENDING
            if not winning and (not path.untried() or (removals and self.foresight)):
                if removals:
                    return path.way_out()
                return ENDING if path.state else ()
        legal = [move for move in path.legal() if move[: len(written)] == written]
        untried = [move for move in legal if move not in path.tried[-1]]
        failures = len(path.tried[-1])
        exploring = rng.random() * (failures + self.patience) < failures
        good = [] if exploring else [move for move in untried if move in winning]
        return rng.choice(good or untried or legal or [()])


class Path:
    """Where a thought stands in the search, and what it has tried at each state on the way."""

    def __init__(self, task: Search, puzzle: Puzzle) -> None:
        self.task, self.puzzle = task, puzzle
        self.states: list[State | None] = [puzzle]  # None: after a slip
        self.tried: list[set[Sentence]] = [set()]
        self.written: Sentence = ()
        self.second_tries = self.repeats = 0  # moves made where one had been removed, and those that had been removed

    @property
    def state(self) -> State | None:
        """The current state; None after a slip."""
        return self.states[-1]

    def legal(self) -> dict[Sentence, State]:
        """The true moves from here, and the states that they leave."""
        return self.task.moves(self.state) if self.state else {}

    def untried(self) -> list[Sentence]:
        """The legal moves that have not been made from here."""
        return [move for move in self.legal() if move not in self.tried[-1]]

    def winning(self) -> Collection[Sentence]:
        """The moves from here after which the puzzle can still be solved."""
        return self.task.winning(self.puzzle, self.state) if self.state else ()

    def way_out(self) -> Sentence:
        """A removal, or the end where there is nothing left to remove."""
        return REMOVAL if len(self.states) > 1 else ENDING

    def follow(self, tokens: Iterable[str]) -> None:
        """Move along with some tokens of the thought."""
        for token in tokens:
            if token == EOS:
                move = (*self.written, EOS)
                self.second_tries += bool(self.tried[-1])
                self.repeats += move in self.tried[-1]
                self.tried[-1].add(move)
                self.states.append(self.legal().get(move))
                self.tried.append(set())
            elif token == RMV_S and not self.written and len(self.states) > 1:
                del self.states[-1], self.tried[-1]
            self.written = () if token in (EOS, RMV_S) else (*self.written, token)
