"""The authors' released results, reduced to counts. Their files have no licence, so only the counts are stored."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fastslow import sources
from fastslow.dualvis import analysis, scienceqa
from fastslow.store import Entry, Row

NAMES = {"gpt4o": "GPT-4o", "gemini": "Gemini 2.0 Flash"}
FIELDS = {"baseline": "bl", "fast": "s1", "final": "s3"}
ENTRY = Entry(
    "reductions",
    "dualvis authors",
    {"files": {model: source.sha256 for model, source in sources.DUALVIS.items()}, "method": 1},
    model_run=False,
)


@dataclass(frozen=True)
class Released:
    models: dict[str, pd.DataFrame]  # by name, as `analysis.by_item` gives; rows are in no order and match no question
    paired: dict[str, pd.DataFrame]  # outcomes only, with a row standing for the same question in both models
    clustered: pd.DataFrame  # intervals over wordings, at 10 bins, which counts alone cannot give


def _items(model: str) -> pd.DataFrame:
    wordings = [item.cluster for item in scienceqa.items("test", 200)]
    rows = {}
    for record in json.loads(sources.DUALVIS[model].fetch().read_bytes()):
        row: Row = {"cluster": wordings[record["idx"]]}
        for stage, field in FIELDS.items():
            row[f"{stage}_correct"] = int(record[field]["answer"] == record["correct"])
            row[f"{stage}_confidence"] = record[field]["confidence"] / 100
        rows[record["idx"]] = row | {
            "changed": int(record["s1"]["answer"] != record["s3"]["answer"]),
            "said_changed": int(record["s3"]["changed"]),
            "final_not_a_letter": int(len(record["s3"]["answer"]) != 1),
            "checklist_error": int("error" in record["s2"]),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _plain(frame: pd.DataFrame) -> Any:
    return json.loads(frame.round(8).to_json(orient="split", index=False))


def _counts(frame: pd.DataFrame) -> Any:
    return _plain(frame.groupby(list(frame)).size().rename("count").reset_index())


def _expanded(counts: Row) -> pd.DataFrame:
    table = pd.DataFrame(**counts)
    return table.loc[table.index.repeat(table.pop("count"))].reset_index(drop=True)


def reduce() -> Row:
    models = {NAMES[model]: _items(model) for model in NAMES}
    outcomes = [
        items[["fast_correct", "final_correct", "changed"]].add_prefix(f"{name}:") for name, items in models.items()
    ]
    asymmetry = {"model": "both", "measure": "accuracy", "contrast": "asymmetry"} | analysis.effect_difference(
        *models.values()
    )
    tests = pd.concat([analysis.each(models, analysis.contrasts), pd.DataFrame([asymmetry])])
    return {
        "models": {name: _counts(items.drop(columns="cluster")) for name, items in models.items()},
        "paired": _counts(pd.concat(outcomes, axis=1)),
        "clustered": _plain(tests[["model", "measure", "contrast", "cluster_low", "cluster_high"]]),
    }


def load() -> Released:
    stored = ENTRY.once(reduce)
    paired = _expanded(stored["paired"])
    return Released(
        {name: _expanded(counts) for name, counts in stored["models"].items()},
        {name: paired.filter(like=name).rename(columns=lambda column: column.split(":")[1]) for name in NAMES.values()},
        pd.DataFrame(**stored["clustered"]),
    )
