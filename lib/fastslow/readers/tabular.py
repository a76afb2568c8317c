"""Read CSV, JSON Lines, Excel and Parquet as people save them, and write CSV that a spreadsheet will not run."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

lazy import openpyxl
lazy import pandas as pd
lazy from pyarrow import ArrowException, parquet

MAX_BYTES = 200_000_000
MAX_UNPACKED = 5  # times MAX_BYTES, for a compressed file
MAX_ROWS = 1_000_000
MAX_DEPTH = 50  # of lists and objects inside one another
TITLE_ROWS = 50  # how far down the header may be
SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet")

Header = tuple[str, ...]
Place = tuple[str, dict[str, Any]]  # where a row is, such as "line 7", and its cells
Naming = Callable[[str], str]  # a header, as words in lower case, to the column that it stands for


class Line(NamedTuple):
    """One row of a file, under its headers as they were written. It may have fewer cells than headers."""

    place: str
    header: Header
    cells: Sequence[Any]


class NoHeader(ValueError):
    """None of a file's first rows names the columns that are needed."""


def words(header: Any) -> str:
    """A header as words in lower case: "answerKey" and "Answer_key" are both "answer key"."""
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header)).lower()))


def aliases(spellings: Mapping[str, str]) -> Naming:
    """A naming from each column's spellings, as in {"question": "question|prompt"}. Spaces do not count."""
    patterns = {name: re.compile(pattern.replace(" ", "")) for name, pattern in spellings.items()}

    def naming(header: str) -> str:
        return next((name for name, pattern in patterns.items() if pattern.fullmatch(header.replace(" ", ""))), "")

    return naming


def columns(headers: Iterable[Any], naming: Naming, where: str) -> list[str]:
    """The column that each header stands for, or "" for one of no interest."""
    names = [naming(words(header)) for header in headers]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"{where}: more than one column stands for {twice[0]!r}. Rename or remove one.")
    return names


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not nests:
            return False
        level = [inner for nest in nests for inner in nest]
    return True


def parse_json(text: str, name: str, line: int = 1) -> Any:
    """The JSON that starts on this line of the named file, if it is valid and not nested past the limit."""
    too_deep = f"{name}, line {line}: it is nested deeper than the limit of {MAX_DEPTH} levels."
    try:
        parsed = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{name}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise ValueError(too_deep) from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(parsed):
        raise ValueError(too_deep)
    return parsed


def _check_size(path: Path, unpacked: int = 0) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is over the limit of {MAX_BYTES // 10**6} MB.")
    if unpacked > MAX_UNPACKED * MAX_BYTES:
        raise ValueError(f"{path.name} unpacks to more than the limit of {MAX_UNPACKED * MAX_BYTES // 10**6:,} MB.")


def read_text(path: Path) -> str:
    """A file's text, from UTF-8 or UTF-16, with one kind of line ending."""
    _check_size(path)
    raw = path.read_bytes()
    try:
        return re.sub("(?<!\r)\r+\n|\r", "\n", raw.decode(json.detect_encoding(raw)))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path.name}, line {line}: the encoding is not UTF-8. Save the file as CSV UTF-8.") from None


def _json_lines(path: Path) -> Iterator[Line]:
    text = read_text(path)
    if text.lstrip().startswith("["):
        rows = ((f"entry {at}", row) for at, row in enumerate(parse_json(text, path.name), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        rows = ((f"line {at}", parse_json(line, path.name, at)) for at, line in lines if line.strip())
    for place, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"{path.name}, {place}: expected a JSON object.")
        yield Line(place, tuple(row), list(row.values()))


def _csv_header(text: str, is_header: Callable[[Header], bool]) -> tuple[Header, str, int]:
    """The header, the separator and the header's line. The separator is the one that makes a header of a line."""
    for number, line in enumerate(islice(io.StringIO(text), TITLE_ROWS), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            if is_header(header := tuple(cell.strip() for cell in cells)):
                return header, separator, number
    raise NoHeader


def _csv_lines(path: Path, is_header: Callable[[Header], bool]) -> Iterator[Line]:
    text = read_text(path)
    header, separator, skipped = _csv_header(text, is_header)
    csv.field_size_limit(MAX_BYTES)
    body = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            cells = tuple(map(str.strip, row))
            if any(cells[len(header) :]):
                raise csv.Error(f"more cells than the header has; put quotes round text that holds {separator!r}")
            if any(cells) and cells != header:
                yield Line(f"line {line}", header, cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path.name}, line {line}: not valid CSV ({error}).") from None


def _excel_text(cell: Any) -> str:
    """A cell as it was typed: Excel keeps "25%" as 0.25, and a date as its midnight."""
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{cell.value * 100:.12g}%"
    if isinstance(cell.value, datetime):
        return str(cell.value).removesuffix(" 00:00:00")
    return "" if cell.value is None else str(cell.value).strip()


def _excel_sheets(path: Path) -> dict[str, list[Header]]:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        if any(name.startswith("xl/media/") for name in archive.namelist()):
            warnings.warn(f"{path.name} holds pictures, which are not read. Give their paths instead.", stacklevel=2)
    sheets = {}
    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs record them wrongly
            sheets[sheet.title] = [tuple(map(_excel_text, row)) for row in islice(sheet.iter_rows(), 2 * MAX_ROWS)]
    return sheets


def _excel_lines(path: Path, is_header: Callable[[Header], bool]) -> Iterator[Line]:
    try:
        sheets = _excel_sheets(path)
    except ValueError:
        raise
    except Exception as error:  # a damaged workbook fails in the ways of zip, zlib and XML
        raise ValueError(f"{path.name} is not a valid .xlsx file ({error}).") from None
    headed = {}
    for title, rows in sheets.items():
        if found := [at for at, row in enumerate(rows[:TITLE_ROWS]) if is_header(row)]:
            headed[title] = found[0]
    if not headed:
        raise NoHeader
    if len(headed) > 1:
        raise ValueError(f"{path.name} has such rows in several sheets: {', '.join(headed)}. Keep one sheet a file.")
    ((title, start),) = headed.items()
    header, *body = sheets[title][start:]
    for number, cells in enumerate(body, start + 2):
        if any(cells) and cells != header:
            yield Line(f"row {number}", header, cells)


def read_parquet(path: Path) -> Any:
    """A Parquet file within the limits, as an Arrow table."""
    _check_size(path)
    try:
        with parquet.ParquetFile(path) as file:
            _check_size(path, sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)))
            if file.metadata.num_rows > MAX_ROWS:
                raise ValueError(f"{path.name} is over the limit of {MAX_ROWS:,} rows.")
            return file.read()
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path.name} is not a valid Parquet file ({error}).") from None


def _parquet_lines(path: Path) -> Iterator[Line]:
    table = read_parquet(path)
    header = tuple(table.column_names)
    for at, cells in enumerate(zip(*(column.to_pylist() for column in table.columns), strict=True)):
        yield Line(f"row {at}", header, cells)


def read_lines(path: Path, is_header: Callable[[Header], bool], needed: str) -> list[Line]:
    """Every row of a file. `is_header` finds the header below any title, and `needed` says what it looks for."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path.name} is not a table that can be read ({', '.join(SUFFIXES)}). Save it as CSV UTF-8.")
    _check_size(path)
    if "json" in suffix:
        lines = _json_lines(path)
    elif suffix == ".parquet":
        lines = _parquet_lines(path)
    else:
        lines = (_excel_lines if suffix == ".xlsx" else _csv_lines)(path, is_header)
    try:
        found = list(islice(lines, MAX_ROWS + 1))
    except NoHeader:
        raise NoHeader(f"{path.name} has no header with the columns {needed}.") from None
    if not found:
        raise ValueError(f"{path.name} has no rows.")
    if len(found) > MAX_ROWS:
        raise ValueError(f"{path.name} is over the limit of {MAX_ROWS:,} rows.")
    return found


def read_rows(path: Path, naming: Naming, required: set[str]) -> list[Place]:
    """The rows of a file, with cells by column. A column that `naming` maps to "" is of no interest."""

    def is_header(cells: Header) -> bool:
        return required <= {naming(words(cell)) for cell in cells}

    @cache
    def names(header: Header) -> list[str]:
        return columns(header, naming, path.name)

    lines = read_lines(path, is_header, ", ".join(sorted(required)))
    return [(line.place, dict(zip(names(line.header), line.cells, strict=False))) for line in lines]


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    texts = frame.select_dtypes(exclude=["number", "bool", "boolean"])
    frame.assign(**{name: texts[name].map(inert) for name in texts}).to_csv(path, index=False)
