"""What stored results depend on: their addresses, the generated splits, and what the teachers write."""

from copy import copy
from dataclasses import dataclass, fields, replace
from random import Random

import pytest

from fastslow import store
from fastslow.dualseq import checkpoints
from fastslow.dualseq.courses import Course
from fastslow.dualseq.finetuning import Tuning
from fastslow.dualseq.improvement import Rewards, Stage
from fastslow.dualseq.model import Config
from fastslow.dualseq.tasks import (
    TASKS,
    Countdown,
    Edits,
    Equations,
    Game24,
    Honest24,
    Pauses,
    Products,
    Sudoku,
    worded,
)
from fastslow.dualseq.tasks.worded import Worded
from fastslow.dualseq.training import Recipe


@pytest.mark.parametrize(
    ("task", "splits", "lessons"),
    [
        (Game24(data="generated"), "8751348319535c76", "a0271cabc6cd3d84"),
        (Countdown(data="generated"), "2fbae5bc33a80867", "73a27d938647a22d"),
        (Sudoku(), "ad883b37cede5513", "940fa200fcfc3b00"),
        (Equations(), "da9ab2e6d3df2ae7", "d0d06348b114270c"),
        (Pauses(), "da9ab2e6d3df2ae7", "7df66a8fb6695a58"),
        (Products(), "cd1d59421297aa98", "02a0617bed1cecba"),
        (Edits(), "a3a95c0ce8d986bd", "2e0ea657e50ceb48"),
        (Edits(cursor=False), "a3a95c0ce8d986bd", "fd8e40eb6fe6921f"),
        (Worded(), "c3b67227ab1da7d1", "86e8fd04c94bd853"),
    ],
    ids=str,
)
def test_a_task_keeps_its_splits_and_its_lessons(task, splits, lessons):
    rng, taught = Random(0), []
    for puzzle in task.splits()["validation"][-50:]:
        thought = task.scripted(puzzle, rng)
        taught.append((thought, task.teach(puzzle, thought, rng)))
    assert (store.digest(task.splits()), store.digest(taught)) == (splits, lessons)


def test_the_game_with_unsolvable_puzzles_keeps_its_splits():
    assert store.digest(Honest24(data="generated").splits()) == "ce6bbbf51a2f14ef"


def test_every_published_run_is_found_from_its_settings():
    found = 0
    for path in (store.PUBLISHED / "dualseq").glob("*.jsonl"):
        key = store.read_lines(path)[0]["key"]
        if "recipe" not in key or "improvement" in key:
            continue
        settings = {name: key[name] for name in key.keys() & TASKS[key["task"]].__dataclass_fields__}
        run = checkpoints.Run(TASKS[key["task"]](**settings), Config(**key["config"]), Recipe(**key["recipe"]))
        more = {name: key[name] for name in key.keys() - run.entry().key.keys()}
        kind = path.name.partition(key["task"])[0]
        assert run.entry(kind, **more).name == f"dualseq/{path.name}"
        found += 1
    assert found >= 107


def test_the_published_models_keep_their_addresses(monkeypatch):
    monkeypatch.setenv("FASTSLOW_STORE", "frozen")
    assert checkpoints.PUBLISHED.entry().name == "dualseq/game24-thought-priority-fd2aa809af07bb3c.jsonl"
    assert Tuning().entry("weights").name == "dualseq/pretrained-two-sequences-weights-b739ac53bc542f91.jsonl"
    assert checkpoints.trained(checkpoints.PUBLISHED).on_hard_puzzles("hard test")["solved"] == 100
    before = Course(checkpoints.PUBLISHED)
    assert (
        before.trial("test", 1500)["reward"]
        < replace(before, stages=(Stage(curriculum=True),)).trial("test", 1500)["reward"]
    )


@pytest.mark.parametrize(
    "settings",
    [
        Config(9),
        Recipe(1),
        Stage(),
        Rewards(),
        Countdown(),
        Game24(),
        Sudoku(),
        Edits(),
        Products(),
        Pauses(),
        Worded(),
    ],
)
def test_no_setting_is_missing_from_its_key(settings):
    """When a field is added, it must enter the key wherever it is not at its default."""
    for field in fields(settings):
        changed = copy(settings)
        object.__setattr__(changed, field.name, "another value")
        assert changed.key() != settings.key(), field.name


def test_a_users_subclass_is_keyed_by_its_own_fields_too():
    @dataclass(frozen=True)
    class Deeper(Game24):
        depth: int = 3

    assert Deeper().key() == {"task": "game24", "patience": 3, "data": "ranked", "largest": 24, "depth": 3}


def test_edited_wordings_do_not_reuse_the_published_model(monkeypatch):
    monkeypatch.setitem(worded.PROBLEM_WORDINGS, "problem", "{opening}, {changes}. What is left?")
    assert not Tuning().entry("weights").read()
