"""Stored results of expensive work, one JSON Lines file a key.

A file's first line holds the format version and the key. Each run that adds to it writes a line saying how it was
made, then a line a result. A line counts once its line break is on disk, so a crash loses at most the unfinished one.
"""

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fastslow.hardware import device_name, processor
from fastslow.resources import IN_CHECKOUT, ROOT

FORMAT = 1
PUBLISHED = ROOT / "results"
MODES = ("all", "own", "frozen")
Row = dict[str, Any]
Put = Callable[[str, Row], Row]  # stores a result under an id, and returns it as it would be read


class NotStored(RuntimeError):
    """A result is missing while the store is frozen."""


def digest(*values: Any, length: int = 16) -> str:
    """A hash of plain values. It also orders splits and derives seeds, so it must never change."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:length]


def replace_whole(path: Path, content: bytes) -> None:
    """Write a file so that a crash or a full disk leaves the old one or the new one, and never a part."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def own_folder() -> Path:
    """The reader's folder: the only place that a run writes to."""
    return Path(os.environ.get("FASTSLOW_RESULTS") or (ROOT if IN_CHECKOUT else Path.cwd()) / "runs").absolute()


def mode() -> str:
    """Which results a run may use: "all", its "own", or only those that are "frozen" in the store."""
    mode = os.environ.get("FASTSLOW_STORE") or "all"
    if mode not in MODES:
        raise ValueError(f"FASTSLOW_STORE is {mode!r}; it must be one of {', '.join(MODES)}.")
    return mode


def parameters_file(chapter: str) -> Path:
    """Where the parameters of a chapter's published run are recorded."""
    return PUBLISHED / "parameters" / f"{chapter}.json"


def machine(made: Row) -> str:
    """What did the work of a result."""
    return str(made["hardware"] if made.get("device", "cpu") == "cpu" else made["device"])


def without_secrets(settings: Mapping[str, Any]) -> Row:
    """Settings that may be shown or stored. The values of `extra_body` can be secrets, so only its names are kept."""
    if isinstance(settings.get("extra_body"), dict):
        return {**settings, "extra_body": dict.fromkeys(settings["extra_body"], "…")}
    return dict(settings)


def files(folder: Path) -> list[Path]:
    """The stored files in a store's folder."""
    return sorted(folder.glob("*/*.jsonl"))


def every_file() -> list[Path]:
    """The published files, then the reader's."""
    return [*files(PUBLISHED), *files(own_folder())]


def checked_weights(path: Path, stored: Row) -> bytes:
    """A weights file's bytes, if they are the ones that its stored result names."""
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != stored["weights"]:
        raise ValueError(
            f"{path} is not the file that was stored. Restore it, or delete its .jsonl file to train it again."
        )
    return weights


def _is_intact(line: Any) -> bool:
    if not isinstance(line, dict):
        return False
    if "id" in line:
        return bool(line.get("sum") == digest({name: line[name] for name in line if name != "sum"}, length=8))
    return "format" in line or line.keys() == {"made"}


def read_lines(path: Path) -> list[Row]:
    """The finished lines of a stored file, its header first. A result that fails its checksum is an error."""
    lines = []
    for number, raw in enumerate(path.read_bytes().split(b"\n")[:-1] if path.exists() else [], 1):
        try:
            line = json.loads(raw)
        except ValueError, RecursionError:
            line = None
        if not _is_intact(line):
            raise ValueError(
                f"{path}, line {number}, is damaged, or was changed after it was written. "
                "Delete that line: whatever it held will be computed again."
            )
        if line.get("format", FORMAT) != FORMAT:
            raise ValueError(f"{path} is not in format {FORMAT} of the store. A newer fastslow may have written it.")
        lines.append(line)
    if lines and "format" not in lines[0]:
        lines.insert(0, {"format": FORMAT, "key": {}})  # a damaged header was deleted; the file's name still finds it
    return lines


def results(path: Path) -> dict[str, Row]:
    """One file's results by id, each with how it was `made`. A later result replaces an earlier one."""
    rows, made = {}, None
    for line in read_lines(path):
        if "id" in line:
            rows[line["id"]] = line | {"made": made}
        else:
            made = line.get("made")
    return rows


def _encoded(lines: list[Row]) -> bytes:
    return "".join(json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n" for line in lines).encode()


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        print(f"Waiting for another run that is writing {path.name}", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _appending(path: Path, key: Row) -> Iterator[Callable[[Row], None]]:
    """Append lines under the file's lock. The file itself appears only with its first result."""
    path.parent.mkdir(parents=True, exist_ok=True)

    def append(line: Row) -> None:
        with path.open("ab") as file:
            lines = [line] if file.tell() else [{"format": FORMAT, "key": without_secrets(key)}, line]
            file.write(_encoded(lines))
            file.flush()
            os.fsync(file.fileno())

    with _lock(path):
        if path.exists():
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
        yield append


@dataclass(frozen=True)
class Entry:
    """The results for one key. The label is part of their address too.

    A key is made of declared values. The `fingerprint` is what a model folder or a server says of itself just now, and
    results are filed under it. Those stored with none are reused under any.
    """

    folder: str
    label: str
    key: Row
    model_run: bool = True
    fingerprint: str | None = None

    @cached_property
    def address(self) -> str:
        """Where the key's results are within a store's folder, less the ending."""
        readable = re.sub(r"[^a-z0-9]+", "-", self.label.lower())[-80:].strip("-")
        return f"{self.folder}/{readable}-{digest(self.key)}"

    @property
    def name(self) -> str:
        """The file that new results go to, within a store's folder."""
        return f"{self.address}.{self.fingerprint}.jsonl" if self.fingerprint else f"{self.address}.jsonl"

    def _paths(self) -> list[Path]:
        """The files that hold this key's results, in rising order of precedence."""
        roots = [own_folder()] if self.model_run and mode() == "own" else [PUBLISHED, own_folder()]
        paths = []
        for root in roots:
            paths.append(root / f"{self.address}.jsonl")
            if self.fingerprint:
                paths.append(root / self.name)
            else:
                # A server that cannot be asked what it serves is taken to serve what it last did.
                paths += sorted(root.glob(f"{self.address}.*.jsonl"), key=os.path.getmtime)[-1:]
        return [path for path in paths if path.exists()]

    @property
    def weights(self) -> Path:
        """The safetensors file that goes with this key: beside the stored result, or where a new one would be."""
        holding = [path for path in self._paths() if results(path)]
        return (holding[-1] if holding else own_folder() / self.name).with_suffix(".safetensors")

    def write_weights(self, weights: bytes) -> Row:
        """Returns what the result must hold for `checked_weights`."""
        replace_whole(self.weights, weights)
        return {"weights": hashlib.sha256(weights).hexdigest()}

    def read(self) -> dict[str, Row]:
        """Results by id, each with how it was `made`. The reader's own come before the published ones."""
        return {identity: row for path in self._paths() for identity, row in results(path).items()}

    def mark_latest(self) -> None:
        """Note that this fingerprint's results are the ones to use if the server cannot be asked next time."""
        path = own_folder() / self.name
        others = [other for other in own_folder().glob(f"{self.address}.*.jsonl") if other != path]
        if self.fingerprint and others and path.exists():
            path.touch()

    def is_unchecked(self, row: Row) -> bool:
        """Whether a result is reused although it was stored with no fingerprint to compare with today's."""
        return bool(self.fingerprint) and "fingerprint" not in (row.get("made") or {})

    def check_not_frozen(self) -> None:
        """Raise `NotStored` if missing results may not be made."""
        if mode() == "frozen":
            raise NotStored(f"{self.name} lacks results that this run needs, and FASTSLOW_STORE is frozen.")

    def delete(self) -> None:
        """Remove the reader's own file of this key."""
        (own_folder() / self.name).unlink(missing_ok=True)

    @contextmanager
    def writing(self, packages: tuple[str, ...] = (), details: Row | None = None) -> Iterator[Put]:
        """Hold this key's lock and yield a function that stores one result. Read again once inside.

        `packages` and `details`, as they are at the first result, go into the record of how it was made.
        """
        self.check_not_frozen()
        versions = {"python": platform.python_version()} | {name: version(name) for name in ("fastslow", *packages)}
        made = {"date": str(datetime.now(UTC).date()), "hardware": processor(), "versions": versions}
        if self.fingerprint:
            made["fingerprint"] = self.fingerprint
        prefaced = False
        with _appending(own_folder() / self.name, self.key) as append:

            def put(identity: str, result: Row) -> Row:
                nonlocal prefaced
                row = {"id": identity} | {name: value for name, value in result.items() if value is not None}
                if not prefaced:
                    made.update(details or {})
                    append({"made": made})
                    prefaced = True
                append(row | {"sum": digest(row, length=8)})
                return row | {"made": made}

            yield put

    def completed(
        self,
        identities: Collection[str],
        make: Callable[[list[str], Put], object],
        packages: tuple[str, ...] = (),
        details: Row | None = None,
    ) -> dict[str, Row]:
        """The results by id, after `make(missing, put)` has stored any of `identities` that were missing."""
        rows = self.read()
        if all(identity in rows for identity in identities):
            return rows
        with self.writing(packages, details) as put:
            rows = self.read()  # another process may have done the work while this one waited for the lock
            if missing := [identity for identity in dict.fromkeys(identities) if identity not in rows]:
                make(missing, put)
        return self.read()

    def once(self, compute: Callable[[], Row], packages: tuple[str, ...] = (), details: Row | None = None) -> Row:
        """The key's single result, computed if it is not stored."""
        return self.completed(["result"], lambda _, put: put("result", compute()), packages, details)["result"]


@dataclass(frozen=True)
class Trainable:
    """A model's weights and the record of its training, stored apart so that either can be published alone."""

    weights_entry: Entry
    record_entry: Entry
    train: Callable[[], tuple[bytes, Row]]  # gives a safetensors file, and the record
    packages: tuple[str, ...] = ()

    def file(self) -> Path:
        """The safetensors file, trained if there is none, and checked against its stored hash."""
        details: Row = {}

        def compute() -> Row:
            weights, record = self._trained(details)
            self.record_entry.once(lambda: record, self.packages, details)
            return self.weights_entry.write_weights(weights)

        stored, path = self.weights_entry.once(compute, self.packages, details), self.weights_entry.weights
        if self.weights_entry.is_unchecked(stored):
            print(f"Reusing {path.name}, stored with no hash of its model's template and settings.", file=sys.stderr)
        checked_weights(path, stored)
        return path

    def record(self) -> Row:
        """The record of the training. If only the weights are stored, it is run again and they are kept."""
        if not self.record_entry.read() and not self.weights_entry.read():
            self.file()
        details: Row = {}
        return self.record_entry.once(lambda: self._trained(details)[1], self.packages, details)

    def _trained(self, details: Row) -> tuple[bytes, Row]:
        details["device"] = device_name()
        return self.train()


def _move(source: Path, target: Path) -> None:
    header, *lines = read_lines(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    weights = source.with_suffix(".safetensors")
    if weights.exists():
        replace_whole(target.with_suffix(".safetensors"), weights.read_bytes())
    earlier = read_lines(target) or [header | {"key": without_secrets(header["key"])}]
    replace_whole(target, _encoded(earlier + lines))
    source.unlink()
    weights.unlink(missing_ok=True)


def publish() -> list[str]:
    """Move the reader's results into the published ones. Returns the names of the files that moved."""
    if not IN_CHECKOUT:
        raise ValueError("Publishing changes results/, so it needs a checkout of the project, not an installed wheel.")
    if own_folder().resolve() == PUBLISHED.resolve():
        raise ValueError("FASTSLOW_RESULTS is results/ itself, so there is nothing to move.")
    # All are read first, so that a damaged one stops this before any has moved. One with no result stays where it is.
    names = [path.relative_to(own_folder()) for path in files(own_folder()) if results(path)]
    for name in names:
        with _lock(own_folder() / name):
            _move(own_folder() / name, PUBLISHED / name)
    return [name.as_posix() for name in names]
