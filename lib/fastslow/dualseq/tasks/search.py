"""Tasks that are a search: a move is one sentence, and <RMV-S> takes it back."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from fastslow.dualseq.semantics import END, EOS, RMV_S
from fastslow.dualseq.tasks.task import Labels, Puzzle, Sentence, Task

State = tuple[int, ...]  # a puzzle is its own first state
REMOVAL, ENDING = (RMV_S,), (END,)


@dataclass(frozen=True)
class Search(Task):
    foresight: ClassVar[bool]  # whether the teacher removes a losing move at once, or only when nothing is left to try
    patience: float = 3  # after this many failures at a state, half of the teacher's moves are any untried one

    @abstractmethod
    def moves(self, state: State) -> dict[Sentence, State]:
        """Each legal move, and the state that it leaves."""

    @abstractmethod
    def winning(self, puzzle: Puzzle, state: State) -> Collection[Sentence]:
        """The moves after which the puzzle can still be solved."""

    @abstractmethod
    def is_goal(self, state: State) -> bool: ...

    @abstractmethod
    def dead_end(self, puzzle: Puzzle, dice: Random) -> list[str]:
        """A first move that leads nowhere, with its removal."""

    @abstractmethod
    def says_solved(self, puzzle: Puzzle, output: str) -> bool:
        """Whether an output claims success. It is not checked."""

    def walk(self, puzzle: Puzzle, step: Callable[["Path"], Sentence], budget: int) -> list[str]:
        """The thought that `step` writes, until it ends or has made `budget` moves."""
        thought, path = self.prompt(puzzle), Path(self, puzzle)
        while thought[-1] != END:
            sentence = ENDING if path.state and self.is_goal(path.state) else step(path)
            budget -= sentence[-1] == EOS
            if budget < 0:
                break
            thought += sentence
            path.follow(sentence)
        return thought

    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        return self.walk(puzzle, lambda path: dice.choice(list(path.winning())), self.budget)

    def depth_first(self, puzzle: Puzzle, dice: Random, budget: int) -> list[str]:
        """A search in random order that makes no slip and knows nothing of which moves are good."""
        return self.walk(puzzle, lambda path: dice.choice(path.untried() or [path.way_out()]), budget)

    def teach(self, puzzle: Puzzle, thought: list[str], dice: Random, removals: bool = True) -> Labels:
        start = len(self.prompt(puzzle))
        labels: Labels = [None] * (start - 1)
        path = Path(self, puzzle)
        plan = self._plan(path, dice, removals)
        for token in thought[start:]:
            place = len(path.written)
            labels.append(plan[place] if plan else None)
            path.follow((token,))
            if not path.written or (plan and plan[place] != token):
                plan = self._plan(path, dice, removals)
        return [*labels, plan[len(path.written)] if plan and thought[-1] != END else None]

    def _plan(self, path: "Path", dice: Random, removals: bool) -> Sentence:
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
                return path.way_out() if removals else ENDING if path.state else ()
        legal = [move for move in path.legal() if move[: len(written)] == written]
        untried = [move for move in legal if move not in path.tried[-1]]
        failures = len(path.tried[-1])
        exploring = dice.random() * (failures + self.patience) < failures
        good = [] if exploring else [move for move in untried if move in winning]
        return dice.choice(good or untried or legal or [()])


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
        return self.states[-1]

    def legal(self) -> dict[Sentence, State]:
        return self.task.moves(self.state) if self.state else {}

    def untried(self) -> list[Sentence]:
        return [move for move in self.legal() if move not in self.tried[-1]]

    def winning(self) -> Collection[Sentence]:
        return self.task.winning(self.puzzle, self.state) if self.state else ()

    def way_out(self) -> Sentence:
        return REMOVAL if len(self.states) > 1 else ENDING

    def follow(self, tokens: Iterable[str]) -> None:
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
