"""The models that are compared, at equal parameters and training tokens."""

from dataclasses import dataclass

from fastslow.dualseq.checkpoints import Run
from fastslow.dualseq.model import ARCHITECTURES, Config
from fastslow.dualseq.tasks import Equations, Game24, Sudoku, Task
from fastslow.dualseq.training import Recipe


@dataclass(frozen=True)
class Arm:
    architecture: str = "t_only"
    removals: bool = True
    own_attempts: bool = True
    action_slot: bool = True
    length: int = 1  # of its training, as a multiple of the others'


SOLUTIONS, NO_REMOVAL, T_ONLY, S_ONLY = "Solutions only", "No removal", "T only", "S only"
OUTPUT, THOUGHT, NO_SLOT, LONGER = (
    "Output priority",
    "Thought priority",
    "No action slot",
    "T only, trained twice as long",
)
ARMS = {
    SOLUTIONS: Arm(removals=False, own_attempts=False),
    NO_REMOVAL: Arm(removals=False),
    T_ONLY: Arm(),
    S_ONLY: Arm("s_only"),
    OUTPUT: Arm("output_priority"),
    THOUGHT: Arm("thought_priority"),
    NO_SLOT: Arm("output_priority", action_slot=False),
    LONGER: Arm(length=2),
}
MAIN = (THOUGHT, OUTPUT, T_ONLY, S_ONLY, NO_REMOVAL, SOLUTIONS)


@dataclass(frozen=True)
class Design:
    seeds: int = 5  # of the main models on the Game of 24; all others have at most 3
    rounds: int = 16
    batch: int = 12288
    width: int = 128
    data: str = "ranked"

    def __post_init__(self) -> None:
        if self.seeds < 2 or self.width % 32 or self.width < 32:
            raise ValueError("seeds must be at least 2, for the tests across seeds, and width a multiple of 32.")

    def run(self, task: Task, name: str, seed: int, width: int | None = None) -> Run:
        arm, width = ARMS[name], width or self.width
        # Five wider blocks have the parameters of a dual model's five blocks and cross-attention.
        shape = (
            {"layers": 4} if ARCHITECTURES[arm.architecture][1] else {"layers": 5, "hidden": 16 * round(0.275 * width)}
        )
        config = Config(
            len(task.vocabulary), arm.architecture, width, max(1, width // 32), action_slot=arm.action_slot, **shape
        )
        own = arm.own_attempts * self.batch // (8 if isinstance(task, Game24) else 24)
        # Equations are learnt in a fraction of the time, and a finished model has no slips left to retract.
        rounds = max(1, self.rounds // 4) if isinstance(task, Equations) else self.rounds * arm.length
        return Run(task, config, Recipe(rounds, 64, self.batch, own, 0.01, arm.removals, seed))

    def runs(self) -> list[tuple[str, Run]]:
        """Every run, with the name of its arm."""
        game24, few = Game24(data=self.data), min(3, self.seeds)
        groups: list[tuple[Task, tuple[str, ...], int, int]] = [
            (game24, MAIN, self.seeds, self.width),
            (Sudoku(), (*MAIN, NO_SLOT, LONGER), few, self.width),
            (game24, (NO_SLOT,), few, self.width),
            *((game24, (THOUGHT, NO_REMOVAL), few, self.width * halves // 2) for halves in (1, 3)),
            (Equations(), (THOUGHT, SOLUTIONS), few, self.width),
        ]
        return [
            (name, self.run(task, name, seed, width))
            for task, names, seeds, width in groups
            for seed in range(seeds)
            for name in names
        ]
