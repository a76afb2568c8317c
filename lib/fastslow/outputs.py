"""Write files into a user's folder without losing any of theirs.

Each writer, such as "report" or "site", keeps a record in the folder of the files that it wrote, with their hashes. It
replaces or removes only those, and only while they are unedited. All else in the folder is left alone.

    with outputs.writing(out, "report", ["tests.csv", "*.png"]) as scratch:  # refuses here, before any work
        (scratch / "tests.csv").write_text(...)
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fastslow.store import replace_whole

Record = dict[str, list[str]]  # for each file, by its path in the folder, the hashes that are the writer's own


class WouldLoseFiles(FileExistsError):
    """Writing would replace or delete something that is the user's."""


def record_path(folder: Path, writer: str) -> Path:
    """Where a writer lists its files."""
    return folder / f".fastslow-{writer}.json"


def _hash(path: Path) -> str | None:
    """None for anything but a plain file, since we write nothing else."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_record(folder: Path, writer: str) -> Record:
    """A missing or damaged record claims no file."""
    try:
        listed = json.loads(record_path(folder, writer).read_bytes())
        record = {name: [str(each) for each in hashes] for name, hashes in listed.items()}
    except OSError, ValueError, AttributeError, TypeError, RecursionError:
        return {}
    return {name: hashes for name, hashes in record.items() if not Path(name).anchor and ".." not in Path(name).parts}


def _write_record(folder: Path, writer: str, record: Record) -> None:
    replace_whole(record_path(folder, writer), json.dumps(record, indent=0, sort_keys=True).encode())


def _refuse_losses(folder: Path, record: Record, names: Iterable[str]) -> None:
    """Raise if any of `names`, or of the recorded files, is there and is not as the writer left it."""
    at_risk = set()
    for name in {*record, *names}:
        path = folder / name
        if os.path.lexists(path) and _hash(path) not in record.get(name, []):
            at_risk.add(path)
        at_risk.update(parent for parent in path.parents if os.path.lexists(parent) and not parent.is_dir())
    if at_risk:
        listed = ", ".join(map(str, sorted(at_risk)[:5])) + (" and more" if len(at_risk) > 5 else "")
        raise WouldLoseFiles(
            f"Writing to {folder} would replace or delete what fastslow did not write, or what was edited since: "
            f"{listed}. Nothing was changed. Move it away, or choose another folder."
        )


def check(folder: str | Path, writer: str, names: Iterable[str]) -> None:
    """Refuse a folder in which writing `names`, which may be glob patterns, would lose something."""
    folder = Path(folder)
    present = [path.relative_to(folder).as_posix() for name in names for path in folder.glob(name)]
    _refuse_losses(folder, _read_record(folder, writer), present)
    if os.path.lexists(folder) and not folder.is_dir():
        raise WouldLoseFiles(f"{folder} is not a folder.")


def install(made: Path, folder: str | Path, writer: str) -> None:
    """Copy the files under `made` into `folder`, and remove those of the writer's earlier files that `made` lacks."""
    folder = Path(folder)
    old = _read_record(folder, writer)
    new = {path.relative_to(made).as_posix(): [digest] for path in made.rglob("*") if (digest := _hash(path))}
    _refuse_losses(folder, old, new)
    folder.mkdir(parents=True, exist_ok=True)
    # Until the end both versions are recorded, so that an interrupted writer still knows its files.
    _write_record(folder, writer, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name, hashes in new.items():
        if _hash(folder / name) not in hashes:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_whole(folder / name, (made / name).read_bytes())
    for name in old.keys() - new.keys():
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            if (folder / parent).is_dir() and not any((folder / parent).iterdir()):
                (folder / parent).rmdir()
    _write_record(folder, writer, new)


@contextmanager
def writing(folder: str | Path, writer: str, names: Iterable[str]) -> Iterator[Path]:
    """Check `folder` for `names`, yield an empty folder to write in, and on success install what was written."""
    check(folder, writer, names)
    with tempfile.TemporaryDirectory(prefix="fastslow-") as scratch:
        yield Path(scratch)
        install(Path(scratch), folder, writer)


def adopt(folder: Path, writer: str, files: Iterable[Path]) -> None:
    """Record as the writer's own some files in `folder` that it wrote before it kept records."""
    hashes = {path.relative_to(folder).as_posix(): [digest] for path in files if (digest := _hash(path))}
    _write_record(folder, writer, hashes)


def is_intact(folder: Path, writer: str) -> bool:
    """Whether the writer has written here, and all its files are still as it left them."""
    record = _read_record(folder, writer)
    return bool(record) and all([_hash(folder / name)] == hashes for name, hashes in record.items())
