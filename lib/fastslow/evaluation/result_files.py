"""Read any results, from any number of files, into one table of named conditions."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fastslow.evaluation import logs, question_files
from fastslow.evaluation.items import Item
from fastslow.evaluation.measures import ANSWERING
from fastslow.evaluation.result_tables import ResultSet, read_table, refuse_repeats, with_types
from fastslow.evaluation.tasks import Task
from fastslow.readers.tabular import MAX_ROWS

type Records = pd.DataFrame | str | Path | Sequence[pd.DataFrame | str | Path]
LOCAL_PATH = re.compile(r"^(?:[/~]|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\)|^[\w-]+//")  # the last as in "vllm//home/me/model"
LONGEST_NAME = 200


def shortest_endings(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its last part, with as few of its folders as tell it from the others."""
    parts = {path: re.findall(r"[^/\\]+", path) or [path] for path in paths}
    endings = {}
    for path, own in parts.items():
        length = 1
        while length < len(own) and any(other != own and other[-length:] == own[-length:] for other in parts.values()):
            length += 1
        endings[path] = "/".join(own[-length:])
    return endings


def without_folders(names: Iterable[str]) -> dict[str, str]:
    """Names that can be published: a model that was loaded from a folder goes by that folder's own name."""
    names = list(names)
    local = [name for name in names if LOCAL_PATH.search(name)]
    return {name: name for name in names} | shortest_endings(local)


def _reading(item: Item, text: str, status: str) -> dict[str, Any]:
    row: dict[str, Any] = {"question": item.load().text, "answer": None, "correct": None, "stated": None}
    if status not in ANSWERING:
        return row
    task, cut_off = Task(), status == "truncated"
    answer = task.read(item, text, cut_off)
    right = answer and task.is_right(item, answer)
    return row | {"answer": answer, "correct": right, "stated": task.confidence(item, text, cut_off)}


def _scored(replies: ResultSet, items: dict[str, Item]) -> ResultSet:
    """Raw replies, read and scored against the questions that their ids name."""
    rows = replies.rows
    unknown = rows["item"][~rows["item"].isin(list(items))]
    # Ids that are off by one would leave a question with no reply. A question file's repeats have no ids.
    if len(unknown) and not items.keys() <= set(rows["item"]):
        raise ValueError(
            f"{replies.place(unknown.index[0])}: no question has the id {unknown.iloc[0]!r} ({len(unknown):,} of "
            f"{len(rows):,} replies have none). The questions' ids begin {', '.join(map(repr, list(items)[:3]))}."
        )
    rows = rows[rows["item"].isin(list(items))]
    by_text = rows["text"].str.strip().eq("").map({True: "empty", False: "ok"})
    status = rows["status"].fillna(by_text) if "status" in rows else by_text
    asked = [items[name] for name in rows["item"]]
    read = pd.DataFrame(list(map(_reading, asked, rows["text"], status, strict=True)), dtype=object)
    defaults = {"confidence": read.pop("stated").to_numpy(), "cluster": [item.cluster for item in asked]}
    rows = rows.assign(status=status, **{name: read[name].to_numpy() for name in read})
    rows = rows.assign(**{name: values for name, values in defaults.items() if name not in rows})
    about = f"Replies were read and scored by fastslow against a file of {len(items):,} different questions."
    if unanswered := pd.Index(list(items)).difference(rows["item"], sort=False).tolist():
        named = ", ".join(unanswered[:6]) + " and more" * (len(unanswered) > 6)
        about += f" Questions with no reply were left out ({len(unanswered):,}: {named})."
    if len(unknown):
        about += f" Replies to repeated questions, or to none in the file, were left out ({len(unknown):,})."
    return with_types(replace(replies, rows=rows, about=about))


def _files_in(path: Path) -> list[Path]:
    """The file itself, or the logs in a folder. The harness's summaries are read along with its samples."""
    if not path.is_dir():
        return [] if logs.kind_of(path) == "harness summary" else [path]
    found = [
        file for file in sorted(path.rglob("*")) if file.is_file() and logs.kind_of(file) in ("harness", "inspect")
    ]
    if not found:
        raise ValueError(f"{path} holds no log of lm-evaluation-harness or Inspect. Name the files to read.")
    return found


def _read_one(table: pd.DataFrame | Path, metric: str | None, cluster: str | None, items: dict[str, Item]) -> ResultSet:
    if isinstance(table, Path):
        match logs.kind_of(table):
            case "harness":
                return logs.read_harness(table, metric, cluster)
            case "inspect":
                return logs.read_inspect(table, metric, cluster)
            case "batch" if not items:
                raise ValueError(f"{table.name} is batch output. Give the question file to score it with --questions.")
            case "batch" if cluster:
                raise ValueError(f"{table.name} is batch output, which has no {cluster!r} to take clusters from.")
            case "batch":
                return _scored(logs.read_batch(table), items)
    return _scored(read_table(table, cluster, needs="text"), items) if items else read_table(table, cluster)


def read(
    records: Records, metric: str | None = None, questions: Any = None, cluster: str | None = None
) -> list[ResultSet]:
    """Each DataFrame and file, checked. With `questions`, tables hold raw replies, which are scored against those."""
    tables: list[pd.DataFrame | Path] = []
    for each in [records] if isinstance(records, pd.DataFrame | str | Path) else records:
        tables += [each] if isinstance(each, pd.DataFrame) else _files_in(Path(each).expanduser())
    if not tables:
        raise ValueError("There are no results to report. lm-evaluation-harness writes them with --log_samples.")
    paths = pd.Index([table.resolve() for table in tables if isinstance(table, Path)])
    if paths.has_duplicates:
        raise ValueError(f"{paths[paths.duplicated()][0].name} is given twice.")
    if not (questions is None or isinstance(questions, list)):
        questions = question_files.items(questions, None, "test", open_questions=True)
    items = {unicodedata.normalize("NFC", item.name): item for item in questions or []}
    sources: list[ResultSet] = []
    for table in tables:
        sources.append(_read_one(table, metric, cluster, items))
        if sum(len(source.rows) for source in sources) > MAX_ROWS:
            raise ValueError(f"Together, the results are over the limit of {MAX_ROWS:,} rows.")
    if metric and not any("question_hash" in source.rows for source in sources):
        raise ValueError(
            "metric chooses among the scores in a log of lm-evaluation-harness or Inspect; none was given."
        )
    return sources


def _labels(sources: list[ResultSet]) -> list[str]:
    """A different name for each source, from its file."""
    paths = [str(source.path.absolute().with_suffix("")) if source.path else "" for source in sources]
    endings = shortest_endings(filter(None, paths))
    labels = [endings.get(path, "results") for path in paths]
    return [label if labels.count(label) == 1 else f"{label} {at}" for at, label in enumerate(labels, 1)]


def _question_sets(sources: list[ResultSet]) -> list[str]:
    """For each source, the first task with its questions. Tasks that differ only in their prompts share them."""
    hashes: dict[str, set[str]] = {}
    first_with = {"": ""}
    for source in sources:
        if source.task not in first_with:
            own = set(source.rows["item"] + " " + source.rows["question_hash"].astype(str))
            alike = (task for task, other in hashes.items() if len(own & other) > min(len(own), len(other)) / 2)
            first_with[source.task] = next(alike, source.task)
            hashes.setdefault(first_with[source.task], own)
    return [first_with[source.task] for source in sources]


def _stacked(sources: list[ResultSet]) -> pd.DataFrame:
    question_sets, tables = _question_sets(sources), []
    for number, (source, label, questions) in enumerate(zip(sources, _labels(sources), question_sets, strict=True)):
        refuse_repeats(source)
        rows = source.rows.reset_index(drop=True).assign(source=number, file=label, task=source.task)
        if "model" not in rows and "model" in source.settings:
            rows["model"] = str(source.settings["model"])
        if questions and len(set(question_sets) - {""}) > 1:
            rows["item"] = f"{questions}/" + rows["item"]
        names = rows.filter(["condition", "stage", "model", "file"])
        tables.append(rows.assign(name=names.iloc[:, 0].fillna(label)))
    records = pd.concat(tables, ignore_index=True)
    for column in records.columns.intersection(["name", "model"]):
        records[column] = records[column].map(without_folders(records[column].dropna().unique()))
    return records


def _variants(records: pd.DataFrame) -> pd.Series:
    """What tells apart the runs that share a name: their stage or model, and failing that their task or file."""
    variant, trial = pd.Series("", records.index), records.columns.intersection(["item", "trial"])
    for column in records.columns.intersection(["stage", "model"]).tolist() + ["task", "file"]:
        runs, values = [records["name"], variant], records[column].fillna("")
        needed = values.groupby(runs).transform("nunique") > 1
        if column in ("task", "file") and needed.any():
            # Files with different items, or different trials, are parts of one run.
            repeated = records[["name", *trial]].assign(variant=variant).duplicated()
            needed &= repeated.groupby(runs).transform("any")
        # A model or a file that is named in one condition is named in all of its conditions.
        needed = values.isin(values[needed].unique()) & (values != records["name"])
        variant = variant.mask(needed, (variant + ", " + values).str.strip(", "))
    return variant


def _item_clusters(records: pd.DataFrame) -> pd.Series | None:
    """Each row's cluster: the one that is given for its item, or else the items with the same question."""
    if "cluster" not in records or records["cluster"].isna().all():
        known = [name for name in ("question_hash", "question") if name in records]
        if not known:
            return None
        return records[known[0]].replace("", None).groupby(records["item"]).transform("first")
    by_item = records.groupby("item")["cluster"]
    if len(torn := by_item.nunique().loc[lambda counts: counts > 1]):
        raise ValueError(
            f"Item {torn.index[0]!r} is in several clusters. An item keeps its cluster in all its rows, and results on "
            "different questions need different ids."
        )
    return by_item.transform("first")


def combined(sources: list[ResultSet]) -> pd.DataFrame:
    """All the rows, with `condition`. That is a `name`, with a `variant` in brackets where runs share the name."""
    records = _stacked(sources)
    records["variant"] = _variants(records)
    records["condition"] = records["name"].mask(
        records["variant"] != "", records["name"] + " (" + records["variant"] + ")"
    )
    if records["condition"].str.len().max() > LONGEST_NAME:
        raise ValueError(f"A condition's name is over the limit of {LONGEST_NAME} characters.")
    if (clusters := _item_clusters(records)) is not None:
        records["cluster"] = clusters
    return records if "confidence" in records else records.assign(confidence=float("nan"))
