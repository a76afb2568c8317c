"""Training, storing and comparing dual-sequence models."""

import os
import re
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from fastslow import dualseq, store
from fastslow.dualseq import checkpoints, training, trials
from fastslow.dualseq.model import Config
from fastslow.dualseq.player import Player
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks import Equations, Game24
from fastslow.dualseq.tasks.checkers import makes
from fastslow.models.precision import Float32Products
from fastslow.resources import ROOT

TINY = checkpoints.Run(
    Equations(), Config(len(Equations.vocabulary), width=16, heads=2, layers=2), training.Recipe(3, 2, 256, own=2)
)


def test_interrupted_training_resumes_to_the_same_model(tmp_path):
    def train(name, stop=None):
        def watch(finished, _):
            if finished == stop:
                raise KeyboardInterrupt
            return {}

        return training.train(
            TINY.task, training.untrained(TINY.task, TINY.config, 0), TINY.recipe, tmp_path / name, watch
        )[0].model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train("resumed", stop=2)
    resumed, straight = train("resumed"), train("straight")
    assert all(torch.equal(resumed[name], straight[name]) for name in straight)


def test_two_processes_train_and_store_one_model(tmp_path, own_folder):
    script = tmp_path / "train.py"
    script.write_text(
        "from accelerate import Accelerator\nfrom test_training import TINY, checkpoints\n"
        "print(f'stored {checkpoints.trained(TINY).weights} by {Accelerator().num_processes}', flush=True)"
    )
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "ACCELERATE_USE_CPU": "1", "OMP_NUM_THREADS": "1"}
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch.append(f"--main_process_port={free.getsockname()[1]}")
    done = subprocess.run([*launch, script], env=os.environ | environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    trained = checkpoints.trained(TINY)
    assert done.stdout.count(f"stored {trained.weights} by 2") == 2 and len(store.files(own_folder)) == 1
    assert dualseq.load(trained.path).solve("6x = 4(x + 3)", budget=2)[0].puzzle == (6, 0, 4, 3)


def test_the_manuals_own_task_trains_and_loads_in_a_new_process(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "book/dual-models.md").read_text("utf-8"), re.DOTALL)
    (program,) = (block for block in blocks if "class Evens" in block)
    (tmp_path / "evens.py").write_text(program)

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    weights = python("evens.py")
    loading = (
        "import sys, evens; from fastslow import dualseq; print(dualseq.load(sys.argv[1]).solve('2748')[0].thought)"
    )
    assert python("-c", loading, weights).split() == ["2", "7", "<RMV-S>", "4", "8", "<END>"]
    with pytest.raises(ValueError, match="'evens'. Import the file that defines it"):
        dualseq.load(weights)


def test_a_model_stored_by_the_first_release_opens_and_writes_what_it_did():
    (weights,) = Path(__file__).with_name("stored").glob("game24-*.safetensors")
    (attempt,) = dualseq.load(weights).solve(["4 5 6 10"], budget=2)
    assert attempt.output == "98 107 57 75 66 107 33 98 - 64 20 46 55 + 41 101 111 89 98"


def test_the_published_model_solves_puzzles_within_its_budget_whatever_the_batch():
    held_out = checkpoints.trained(checkpoints.PUBLISHED).validation[:60]
    solver = dualseq.load("game24")
    attempts = solver.solve(held_out)
    assert sum(makes(24, attempt.puzzle, attempt.output) for attempt in attempts) >= 56
    assert any("<RMV-S>" in attempt.thought for attempt in attempts)
    assert solver.solve([" ".join(map(str, held_out[7][::-1]))])[0].thought == attempts[7].thought
    (hopeless,) = solver.solve([[1, 1, 1, 1]], budget=5)
    assert hopeless.moves == 5 and hopeless.outcome == "unfinished"
    with pytest.raises(ValueError, match="nor a stored"):
        dualseq.load("chess")


def test_a_smaller_budget_can_be_read_from_a_larger_ones_scores():
    solver, puzzles = dualseq.load("game24"), Game24(data="generated").splits()["validation"][:60]
    short = [attempt.outcome == "solved" for attempt in solver.solve(puzzles, budget=5)]
    assert trials.ended(trials.outcomes_and_moves(solver.solve(puzzles, budget=12)), "solved", 5).tolist() == short
    assert 0 < sum(short) < 60


def test_restarts_stop_at_a_claim_of_success_and_count_every_move():
    solver, puzzles = dualseq.load("game24"), Game24(data="generated").splits()["validation"][:40]
    attempts = trials.restarted(solver, solver.task, puzzles, 9)
    assert {attempt.outcome for attempt in attempts} >= {"solved", "unfinished"}
    for attempt in attempts:
        assert attempt.moves >= 9 or attempt.output.endswith("(left: 24)")
        assert attempt.moves == 3 * (attempt.tokens.count("<RMV-R>") + (attempt.outcome != "unfinished"))


def test_the_player_strikes_out_a_move_at_the_step_that_removes_it():
    tokens = "<USER> 4 5 6 10 <MODEL> 5 + 4 9 6 9 10 <EOS> <RMV-S> 6 * 5 30 4 10 30 <EOS>".split()
    page = Player(Attempt(Game24(), (4, 5, 6, 10), tokens), "<b>")._repr_html_()
    assert page.count('class="fs-removed" data-written="1" data-removed="2">5 + 4 = 9 (left: 6 9 10)') == 2
    assert page.count("&lt;RMV-S&gt;") == 1 and page.count("6 * 5 = 30") == 2 and "&lt;b&gt;" in page
    assert "Step <output>3</output> of 3" in page and 'autocomplete="off"' in page


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_decodes_as_the_processor_does():
    solver, puzzles = dualseq.load("game24"), Game24(data="generated").splits()["validation"][:100]
    expected = solver.solve(puzzles)
    solver.model.cuda()
    assert sum(a.tokens == b.tokens for a, b in zip(solver.solve(puzzles), expected, strict=True)) >= 98


def test_muon_takes_the_same_step_with_no_bfloat16_product():
    multiplied = set()

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if "mm" in func.__name__:
                multiplied.add(args[0].dtype)
            return func(*args, **kwargs or {})

    def step(products):
        multiplied.clear()
        weights = torch.nn.Parameter(torch.zeros(48, 16))
        weights.grad = torch.randn(48, 16, generator=torch.Generator().manual_seed(0))
        with Watching(), products:
            torch.optim.Muon([weights], 1.0).step()
        return weights.data

    stock, ours = step(nullcontext()), step(Float32Products())
    assert multiplied == {torch.float32} and (stock - ours).norm() < 0.02 * stock.norm()
