"""The tables, transcripts and sliders of a page."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from inspect import cleandoc, getsource
from textwrap import dedent
from typing import Any

import pandas as pd
from IPython.display import Markdown, display

from fastslow.page import formats

Column = str | Callable[[Any], str]  # a column's name, or a function of the row


def say(markdown: str) -> None:
    """Prose that is made from the run. Pass other people's text through `formats.literal`."""
    display(Markdown(cleandoc(markdown)))


def show(*exhibits: object) -> None:
    display(*exhibits)


def source(*definitions: Any) -> None:
    """Print the library's own code for some functions or classes, so that a page cannot drift from it."""
    code = "\n\n".join(dedent(getsource(definition)) for definition in definitions)
    display(Markdown(f"````python\n{code}````"))


def text(value: object) -> str:
    """Text for HTML. The empty element stops the maths renderer from finding its delimiters."""
    return escape(str(value)).replace("\\", "\\<wbr>").replace("$", "<span>$</span>")


@dataclass
class Linked:
    """A table's cell, with a link under its words."""

    words: str
    link: str
    address: str


def _cell(value: object) -> str:
    """A narrow table may put an interval under its estimate, but breaks no other short cell."""
    if isinstance(value, Linked):
        return f'<td class="long">{text(value.words)} <a href="{escape(value.address)}">{text(value.link)}</a></td>'
    if parts := re.fullmatch(r"(.{1,30}) (\([^()]{1,12} to [^()]{1,12}\))", str(value)):
        return f'<td><span class="short">{text(parts[1])}</span> <span class="short">{text(parts[2])}</span></td>'
    return f'<td class="{"long" if len(str(value)) > 24 else "short"}">{text(value)}</td>'


@dataclass
class Table:
    frame: pd.DataFrame
    caption: str

    @classmethod
    def of(cls, rows: pd.DataFrame, caption: str, columns: Mapping[str, Column]) -> Table:
        cells = [
            [row[column] if isinstance(column, str) else column(row) for column in columns.values()]
            for row in rows.to_dict("records")
        ]
        return cls(pd.DataFrame(cells, columns=list(columns)), caption)

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{text(name)}</th>" for name in self.frame)
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in self.frame.itertuples(index=False))
        return (
            f'<div class="fs-table"><p class="fs-caption">{text(self.caption)}</p>'
            '<div class="fs-scroll" tabindex="0">'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></div>"
        )


def tests_table(
    tests: pd.DataFrame,
    caption: str,
    *labels: str,
    form: Callable[[Any, float], str] = lambda _, value: formats.points(value),
    clusters: str = "wording",
) -> Table:
    """Differences with whichever tests their rows hold. `form` writes a row's figure, by default in points."""

    def probability(name: str) -> Column:
        return lambda row: "" if pd.isna(row[name]) else formats.pvalue(row[name])

    columns: dict[str, Column] = {label.capitalize(): label for label in labels}
    columns["Difference"] = lambda row: formats.with_interval(row, partial(form, row))
    if "cluster_low" in tests and tests["cluster_low"].notna().any():
        columns[f"By {clusters}"] = lambda row: formats.span(
            row["cluster_low"], row["cluster_high"], partial(form, row)
        )
    if "gained" in tests:
        columns["Gained:lost"] = lambda row: "" if pd.isna(row["gained"]) else f"{row['gained']:.0f}:{row['lost']:.0f}"
    equivalence = "p_equivalent_adjusted" if "p_equivalent_adjusted" in tests else "p_equivalent"
    for heading, name in (("p", "p"), ("Holm p", "p_adjusted"), ("TOST p", equivalence), ("McNemar p", "p_mcnemar")):
        if name in tests and tests[name].notna().any():
            columns[heading] = probability(name)
    return Table.of(tests, caption, columns | {"n": lambda row: f"{row['n']:,.0f}"})


@dataclass
class Slider:
    """Shows one of several exhibits. All are made in advance, so it needs no server."""

    label: str
    frames: Mapping[str, Any]  # by position
    start: str

    def _repr_html_(self) -> str:
        move = (
            "const slider = this.closest('.fs-slider'), frames = slider.querySelectorAll('[data-position]');"
            "frames.forEach((frame, at) => frame.hidden = at != this.value);"
            "this.ariaValueText = slider.querySelector('output').textContent = frames[this.value].dataset.position;"
        )
        frames = "".join(
            f'<div data-position="{escape(position)}"{" hidden" * (position != self.start)}>{frame._repr_html_()}</div>'
            for position, frame in self.frames.items()
        )
        return (
            f'<div class="fs-slider"><label>{text(self.label)}: <output>{text(self.start)}</output>'
            f'<input type="range" min="0" max="{len(self.frames) - 1}" value="{list(self.frames).index(self.start)}" '
            f'autocomplete="off" aria-label="{escape(self.label)}" oninput="{escape(move)}"></label>{frames}</div>'
        )


@dataclass
class Transcript:
    title: str
    parts: Mapping[str, str]
    picture: str | None = None  # a PNG in base64
    picture_alt: str = ""

    def _repr_html_(self) -> str:
        picture = (
            f'<img src="data:image/png;base64,{self.picture}" alt="{escape(self.picture_alt)}">' if self.picture else ""
        )
        parts = "".join(f"<dt>{text(name)}</dt><dd>{text(words)}</dd>" for name, words in self.parts.items())
        return f'<div class="fs-transcript"><p class="fs-caption">{text(self.title)}</p>{picture}<dl>{parts}</dl></div>'
