"""Tasks with one right thought for each puzzle, which is all that the teacher knows."""

from dataclasses import dataclass
from random import Random

from fastslow.dualseq.tasks.task import Labels, Puzzle, Task


@dataclass(frozen=True)
class Scripted(Task):
    def scripted(self, puzzle: Puzzle, dice: Random) -> list[str]:
        return self.solution(puzzle, dice)

    def teach(self, puzzle: Puzzle, thought: list[str], dice: Random, removals: bool = True) -> Labels:
        """Nothing is taught in the prompt, or once the thought has left the script."""
        script, start = self.solution(puzzle, dice), len(self.prompt(puzzle))
        shared = next(
            (at for at, pair in enumerate(zip(thought, script, strict=False)) if pair[0] != pair[1]), len(thought)
        )
        return [None if at < start else token for at, token in enumerate(script[1 : shared + 1], 1)]
