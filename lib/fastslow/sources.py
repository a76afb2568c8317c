"""Third-party data: where each file is published, and how to know that it is the right one. None is committed."""

import csv
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch


class MissingData(FileNotFoundError):
    """A third-party file is needed, and could not be had."""


def local(path: str) -> Path | None:
    """`path` inside the folder that FASTSLOW_DATA names, if it is there."""
    folder = os.environ.get("FASTSLOW_DATA")
    if folder and not Path(folder).is_dir():
        raise MissingData(f"FASTSLOW_DATA names {folder}, which is not a folder.")
    return Path(folder, path) if folder and Path(folder, path).exists() else None


@dataclass(frozen=True)
class Source:
    """One third-party file."""

    path: str  # under FASTSLOW_DATA
    url: str
    sha256: str

    def fetch(self) -> Path:
        """The file, from FASTSLOW_DATA or else downloaded once, with its hash checked."""
        if found := local(self.path):
            if pooch.file_hash(str(found)) != self.sha256:
                raise ValueError(f"{found} is not the file that this book was written for. Get it from {self.url}.")
            return found
        try:
            return Path(pooch.retrieve(self.url, self.sha256, path=pooch.os_cache("fastslow")))
        except OSError as error:
            raise MissingData(
                f"Could not download {self.url}. Save it as {self.path} in a folder, and name that folder in "
                "FASTSLOW_DATA."
            ) from error

    def member(self, name: str) -> Path:
        """The file of this name in a zip archive, unpacked in the cache."""
        with zipfile.ZipFile(self.fetch()) as archive:
            inside = next(each for each in archive.namelist() if Path(each).name == name)
            return Path(archive.extract(inside, pooch.os_cache("fastslow") / self.sha256))


def listed(path: str) -> Source:
    """One of the many files of Part II, which are listed in sources.csv."""
    with Path(__file__).with_name("sources.csv").open(newline="") as file:
        return next(Source(**row) for row in csv.DictReader(file) if row["path"] == path)


def _dualvis(model: str, sha256: str) -> Source:
    path = f"DualProcess/results/results_{model}.json"
    revision = "7a44570efcd4842fc857752344069e42c92afe30"
    return Source(
        f"dualvis/{path}", f"https://raw.githubusercontent.com/aayambansal/cvpr-2026/{revision}/{path}", sha256
    )


DUALVIS = {
    "gpt4o": _dualvis("gpt4o", "6c4081f64ec5a1f418ac57156d87e57e90bdf8cd8d89b073a1747ea812ddb154"),
    "gemini": _dualvis("gemini", "b9ae7c1729533f5a6a3a47d7bf400b00e3ea4a048a25736db951a3d498405705"),
}

# Its questions are checked one by one against results/scienceqa-manifest.csv.
SCIENCEQA_HUB = "derek-thomas/ScienceQA"
SCIENCEQA_REVISION = "f18b0a70359ebfb41f658fd564208d0355b013f4"

GSM_PLUS = Source(
    "benchmarks/gsm_plus/gsmplus_testmini.jsonl",
    "https://raw.githubusercontent.com/qtli/GSM-Plus/"
    "3474129ec12fcd3e8ac08cb037aca1928efca98c/dataset/gsmplus_testmini.jsonl",
    "6653b4b941956da12ba0af2eae660800db13a901123553b163b77be2d20eb7d5",
)

SOCIAL_IQA = Source(
    "benchmarks/socialiqa/socialiqa-train-dev.zip",
    "https://storage.googleapis.com/ai2-mosaic/public/socialiqa/socialiqa-train-dev.zip",
    "ee073914a0fc33265cfbcfc50ec20df9b2e07809c3f420f599138d1f394ef5c3",
)

COUNTDOWN = Source(
    "countdown/cd4_test.jsonl",
    "https://raw.githubusercontent.com/DreamLM/Dream/fac0a7f2664b4adf0925fe682b7866923fa2d62b/eval/data/cd4_test.jsonl",
    "c55f37ac962491a1bd9372885827297d22378dcdbb962392dad0747828b2fd39",
)
GAME24 = Source(
    "game24/24.csv",
    "https://raw.githubusercontent.com/princeton-nlp/tree-of-thought-llm/"
    "ab400345c5ea39d28ea6d7d3be0e417b11113c87/src/tot/data/24/24.csv",
    "b9f12b3e36d987a3c714c4cef17d89a137d7c59da26532fcfb93b4821d8111b5",
)
