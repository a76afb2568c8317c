"""What we import is declared, what is declared is pinned, and `make` installs it only when it must."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

from fastslow.resources import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", each)[0]).lower() for each in requirements}


def code(path):
    if path.suffix == ".py":
        return path.read_text("utf-8")
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def undeclared(paths, requirements):
    modules = set()
    for path in paths:
        for node in ast.walk(ast.parse(code(path))):
            if isinstance(node, ast.Import):
                modules.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    ours = {"fastslow", *(path.stem for path in [*ROOT.glob("tests/**/*.py"), *ROOT.glob("benchmarks/*.py")])}
    providers, declared = packages_distributions(), names(requirements)
    return {each for each in modules - ours - sys.stdlib_module_names if not names(providers.get(each, [])) & declared}


def test_every_import_is_declared():
    product = [*ROOT.glob("lib/**/*.py"), *ROOT.glob("notebooks/*.ipynb")]
    tools = [path for folder in ("tests", "benchmarks", "scripts") for path in (ROOT / folder).rglob("*.py")]
    for_users = PROJECT["dependencies"] + EXTRAS["inspect"]
    assert not undeclared(product, for_users)
    assert not undeclared(tools, for_users + EXTRAS["dev"])


def test_every_dependency_is_pinned():
    pinned = names(line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    assert names(sum(EXTRAS.values(), PROJECT["dependencies"])) - pinned == {"fastslow"}


def test_make_installs_only_after_a_change_and_takes_the_cpu_build_unless_asked(tmp_path):
    def plan(torch):
        command = ["make", "--dry-run", "book", f"TORCH={torch}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/.ready").touch()  # as version 0.1.0 left it, with a command that no longer starts
    assert "--editable" in plan("cpu") and "whl/cpu" in plan("cpu") and "whl/cpu" not in plan("cuda")
    (tmp_path / re.search(r"touch (\S+)", plan("cpu"))[1]).touch()
    (tmp_path / "constraints.txt").touch()
    assert "pip" not in plan("cpu")
    (tmp_path / "constraints.txt").write_text("changed")
    assert "--editable" in plan("cpu")
