"""Execute the chapters that have changed, with Snakemake, and build the site from them."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from fastslow import chapters, site, store
from fastslow.resources import ROOT

LIBRARY = Path(__file__).parent


def _contents(paths: Iterable[Path]) -> list[tuple[str, str]]:
    return [(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in sorted(paths) if path.is_file()]


def load_profile(name: str) -> dict[str, Any]:
    profiles = yaml.safe_load((ROOT / "book/profiles.yml").read_bytes())
    if name not in profiles:
        raise ValueError(f"There is no profile {name!r}. The profiles are {', '.join(profiles)}.")
    return dict(profiles[name])


def _jobs(profile: dict[str, Any], work: Path) -> dict[str, Path]:
    """Each chapter's job file, named for everything that its page depends on."""
    own = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in store.files(store.own_folder())]
    shared = (
        _contents(LIBRARY.rglob("*.py")),
        _contents(store.PUBLISHED.rglob("*")),
        own,
        os.environ.get("FASTSLOW_STORE"),
    )
    jobs = {}
    for chapter in chapters.names():
        values = profile.get("parameters", {}).get(chapter, {})
        if unknown := values.keys() - chapters.defaults(chapter).keys():
            raise ValueError(f"The profile sets {', '.join(unknown)}, which {chapter} does not have.")
        texts = [value for value in (chapters.defaults(chapter) | values).values() if isinstance(value, str)]
        key = store.digest(shared, _contents([chapters.path(chapter), *map(Path, texts)]), values)
        jobs[chapter] = work / f"{chapter}-{key}.json"
        jobs[chapter].write_text(json.dumps([chapter, values]), encoding="utf-8")
    return jobs


def _execute(notebooks: list[Path], work: Path, jobs: int, executor: str) -> None:
    # Threads that outnumber the cores slow every job down.
    threads = max(1, (os.cpu_count() or 1) // min(jobs, len(notebooks)))
    config = {"notebooks": [path.name for path in notebooks], "folder": str(Path.cwd()), "threads": threads}
    (work / "config.json").write_text(json.dumps(config), encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(LIBRARY / "Snakefile"),
        "--configfile",
        "config.json",
    ]
    # The build holds its own lock, which unlike Snakemake's does not outlive a killed process.
    command += ["--jobs", str(jobs), "--executor", executor, "--nolock", "--rerun-incomplete", "--quiet", "all"]
    command += ["--cores", str(jobs * threads)]
    if subprocess.run(command, cwd=work, check=False).returncode:
        failures = [path.read_text(encoding="utf-8") for path in sorted(work.glob("*.failed"))]
        raise chapters.ChapterFailed("\n".join(failures) or "Snakemake failed; its message is above.")


def build(profile_name: str, out: Path, jobs: int | None, executor: str) -> Path:
    """Returns the site's front page. A failure leaves the last good site in place."""
    profile = load_profile(profile_name)
    print(profile["about"], flush=True)
    if lacking := [name for name in profile.get("needs", []) if not os.environ.get(name)]:
        raise ValueError(f"The {profile_name} profile needs the environment variable {lacking[0]}.")
    os.environ["FASTSLOW_RESULTS"] = str(store.own_folder())
    if "store" in profile:
        os.environ["FASTSLOW_STORE"] = profile["store"]
    work = out.absolute() / ".executed"
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "build.lock"):
        notebooks = {chapter: job.with_suffix(".ipynb") for chapter, job in _jobs(profile, work).items()}
        current = {path.stem for path in notebooks.values()}
        for path in work.glob("*-*.*"):
            if path.stem not in current or path.suffix == ".failed":
                path.unlink()
        if stale := {chapter: path for chapter, path in notebooks.items() if not path.exists()}:
            print(f"Executing {', '.join(stale)}", flush=True)
            _execute(list(stale.values()), work, jobs or profile.get("jobs") or os.cpu_count() or 1, executor)
        state = store.digest(sorted(current), _contents([ROOT / "_config.yml", *(ROOT / "book").rglob("*")]))
        stamp = out / "html/.fastslow"
        if stale or not stamp.exists() or stamp.read_text() != state:
            site.build_book(notebooks, out)
            stamp.write_text(state)
    return out / "html/index.html"


def run_chapter(chapter: str, values: dict[str, Any], out: Path) -> Path:
    """One chapter to one page, which is returned. The executed notebook is left beside the site."""
    notebook = out / f"{chapter}.ipynb"
    if notebook.resolve() == chapters.path(chapter).resolve():
        raise ValueError("--out must not be the folder of the book's own notebooks.")
    chapters.execute(chapter, values, notebook)
    site.build_page(chapter, notebook, out)
    return out / f"html/{chapter}.html"
