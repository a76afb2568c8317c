"""The book's look: one palette, safe for colour-blind readers, and the plots that every part uses."""

import base64
import io
import math
import textwrap
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from fastslow import page

# Okabe and Ito's colours. System 1 is orange and System 2 is blue, everywhere.
ORANGE, BLUE, GREEN, RED, PINK, SKY, GREY, INK = (
    "#E69F00 #0072B2 #009E73 #D55E00 #CC79A7 #56B4E9 #808080 #222222".split()
)
COLOURS = {"baseline": GREY, "fast": ORANGE, "final": BLUE, "turned right": GREEN, "turned wrong": RED}
COLOURS |= {"System 1": ORANGE, "System 2": BLUE, "Base": GREY, "Step by step": SKY}
COLOURS |= {"Two sequences": PINK, "One sequence": BLUE, "Clean solutions": INK, "DPO": INK, "SimPO": PINK}
OTHERS = (INK, PINK, GREEN, SKY, RED)
MARKERS = "osD^v"

THEME = {"grid.color": "#e8e8e8", "text.parse_math": False, "svg.hashsalt": "fastslow", "legend.fontsize": 10}
THEME |= {"text.hinting": "none"}  # so that text measures the same in a PNG and in an SVG

PHONE_WIDTH = 4.0  # inches: on a 390 px screen, 10-point text is then 12 px
PHONE_LABEL = 20  # characters in a line of a row's label
LEAST_DPI = 76  # a phone scrolls a figure sideways rather than shrink 10-point text below 10.5 px


def _fill(words: str, width: int) -> str:
    """Break words anew into lines of `width` characters, but not inside a word or "n = 200"."""
    return textwrap.fill(words.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"), width, break_long_words=False)


def _wrap(label: Text, panel: Axes) -> bool:
    """Break a label into lines that fit along its panel, and say whether it had to be."""
    along = int(label.get_rotation() == 90)  # 0 for x, 1 for y
    box, figure = panel.get_window_extent(), panel.figure
    # A label is centred on its panel, and may overhang it a little where the figure has room.
    overhang = np.clip(figure.bbox.max[along] - box.max[along] - 0.05 * figure.dpi, 0, 0.3 * figure.dpi)
    words = label.get_text()
    for width in range(len(words) - 1, 10, -3):
        if label.get_window_extent().size[along] <= box.size[along] + 2 * overhang:
            break
        label.set_text(_fill(words, width))
    return bool(label.get_text() != words)


def _fit_labels(figure: Figure) -> None:
    """Wrap titles and axis labels, whose length Matplotlib's layout ignores, so that none is clipped."""
    for _ in range(3):  # a wrapped label takes room from its panel, which may leave another too long
        figure.get_layout_engine().execute(figure)
        wrapped = [
            _wrap(label, axes) for axes in figure.axes for label in (axes.title, axes.xaxis.label, axes.yaxis.label)
        ]
        if not any(wrapped):
            return


def _wrap_row_labels(axes: Axes) -> float:
    """Wrap the labels of a panel's rows, and return the height in inches that they then need."""
    labels = [label.get_text() for label in axes.get_yticklabels()]
    if all(len(line) <= PHONE_LABEL for label in labels for line in label.splitlines()):
        return 0
    wrapped = [_fill(label, PHONE_LABEL) for label in labels]
    axes.set_yticks(axes.get_yticks(), wrapped)
    return 0.9 + len(wrapped) * (0.1 + 0.16 * max(label.count("\n") + 1 for label in wrapped))


def _narrow_legend(figure: Figure) -> float:
    """Give the legend as many columns as fit, and return its height in inches."""
    for columns in (4, 3, 2, 1):
        figure.legends.clear()
        legend(figure, columns)
        box = figure.legends[0].get_window_extent()
        if box.width <= figure.bbox.width:
            break
    return float(box.height / figure.dpi)


def _is_crowded(axes: Axes) -> bool:
    """Whether the labels along a panel's foot, or the words of a diagram, run into each other."""
    labels = axes.get_xticklabels() if axes.axison else axes.texts
    boxes = [
        label.get_window_extent().padded(6 if label.get_bbox_patch() else 2) for label in labels if label.get_text()
    ]
    return any(one.overlaps(other) for one, other in combinations(boxes, 2))


def for_phones(wide: Figure) -> Figure:
    """A copy of a figure from `panels` that can be read on a phone: narrower, with one panel above another."""
    # The categories of an axis hold a counter, which Python cannot copy, so the two figures share them.
    categories = [axis.units for axes in wide.axes for axis in (axes.xaxis, axes.yaxis)]
    figure = deepcopy(wide, {id(each): each for each in categories})
    figure.set_figwidth(PHONE_WIDTH)
    figure.set_layout_engine("constrained", hspace=0.04, w_pad=0.07)
    height = min(wide.get_figheight() / wide.axes[0].get_gridspec().nrows, 4.2)
    grid = figure.add_gridspec(len(figure.axes), 1)
    for place, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[place])
        # A panel can no longer borrow its neighbour's labels.
        axes.tick_params(labelleft=True, labelbottom=True, labelsize=10)
        axes.xaxis.label.set_visible(True)
        for sibling in axes.get_shared_y_axes().get_siblings(axes):
            axes.set_ylabel(axes.get_ylabel() or sibling.get_ylabel(), visible=True)
        height = max(height, _wrap_row_labels(axes))
    figure.set_figheight(height * len(figure.axes) + (_narrow_legend(figure) if figure.legends else 0))
    _fit_labels(figure)
    while any(map(_is_crowded, figure.axes)) and figure.get_figwidth() < wide.get_figwidth():
        figure.set_figwidth(figure.get_figwidth() + 0.4)
        figure.get_layout_engine().execute(figure)
    return figure


def _settle(figure: Figure) -> None:
    """Lay a figure out once and for all. Matplotlib would do it again at each save, which is most of a save's time."""
    if figure.get_layout_engine():
        _fit_labels(figure)
        figure.set_layout_engine(None)


def _image(figure: Figure, attribute: str) -> str:
    """The attributes of an image. With its size given, the page does not move as it loads."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return f'{attribute}="data:image/svg+xml;base64,{encoded}" width="{width}" height="{height}"'


@dataclass
class Plot:
    """A figure with its caption. A page holds it twice, and the browser shows the one that suits its screen."""

    figure: Figure
    caption: str  # what is drawn, with n
    alt: str  # for a reader who cannot see it

    def save(self, path: Path) -> None:
        _settle(self.figure)
        self.figure.savefig(path, dpi=200)

    def _repr_html_(self) -> str:
        narrow = for_phones(self.figure)
        _settle(self.figure)
        narrow.set_layout_engine(None)
        return (
            '<figure class="fs-figure"><div class="fs-scroll" tabindex="0">'
            f'<picture style="--fs-least: {LEAST_DPI * narrow.get_figwidth():.0f}px">'
            f'<source media="(max-width: 34rem)" {_image(narrow, "srcset")}>'
            f'<img {_image(self.figure, "src")} alt="{escape(self.alt)}">'
            f"</picture></div><figcaption>{page.text(self.caption)}</figcaption></figure>"
        )


def panels(count: int = 1, height: float = 3.2, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A figure in the book's theme, with at most two panels a row."""
    sns.set_theme(style="whitegrid", palette=list(OTHERS), rc=THEME)
    rows = math.ceil(count / 2)
    figure = Figure(figsize=(7.4 if count > 1 else 6.4, height * rows), layout="constrained")
    figure.get_layout_engine().set(hspace=0.08, wspace=0.05)
    axes = list(figure.subplots(rows, min(count, 2), squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def as_percent(axis: Any, symbol: str = "%") -> None:
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}{symbol}".replace("-", "−"))


def _reach(rows: pd.DataFrame, centre: str) -> np.ndarray:
    return np.array([rows[centre] - rows["low"], rows["high"] - rows[centre]], dtype=float).clip(min=0)


def intervals(axes: Axes, rows: pd.DataFrame, label: str, hue: str | None = None, zero: bool = False) -> None:
    """A dot and its interval for each row. A `reported` column adds the paper's values as crosses."""
    labels = list(dict.fromkeys(rows[label]))
    groups = list(rows.groupby(hue, sort=False)) if hue else [(None, rows)]
    dodge = 0.22 if len(rows) > len(labels) else 0
    for at, (name, group) in enumerate(groups):
        places = group[label].map(labels.index) + (at - (len(groups) - 1) / 2) * dodge
        colour = COLOURS.get(name or "", OTHERS[at % len(OTHERS)])
        style = {"fmt": MARKERS[at % len(MARKERS)], "color": colour, "markersize": 5}
        axes.errorbar(group["estimate"], places, xerr=_reach(group, "estimate"), label=name, **style)
        if "reported" in group and group["reported"].notna().any():
            axes.plot(group["reported"], places, "x", color=INK, label="reported", markersize=8, zorder=3)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.yaxis.grid(False)
    if zero:
        axes.axvline(0, color=GREY, linewidth=1)


def curve(axes: Axes, rows: pd.DataFrame, x: str, label: str, colour: str, line: str = "-", marker: str = "") -> None:
    """Estimates against x, with their intervals as a band."""
    style = {"color": colour, "linestyle": line, "marker": marker, "markersize": 5, "errorbar": None}
    sns.lineplot(x=rows[x].to_numpy(float), y=rows["estimate"].to_numpy(float), label=label, ax=axes, **style)
    axes.fill_between(rows[x], rows["low"], rows["high"], color=colour, alpha=0.15, linewidth=0)


def reliability(axes: Axes, bins: pd.DataFrame, label: str, colour: str, marker: str = "o") -> None:
    """Accuracy against confidence, from `calibration.reliability`. A marker's area follows its bin's count."""
    axes.errorbar(
        bins["confidence"], bins["accuracy"], _reach(bins, "accuracy"), fmt="none", color=colour, alpha=0.5, linewidth=1
    )
    axes.scatter(
        bins["confidence"],
        bins["accuracy"],
        12 + 170 * bins["n"] / bins["n"].sum(),
        colour,
        marker=marker,
        zorder=3,
        alpha=0.85,
    )
    axes.plot([], [], marker, color=colour, label=label)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel="Confidence", ylabel="Accuracy")
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend above all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        entries |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        if own := axes.get_legend():
            own.remove()
    names = sorted(entries, key=lambda name: name == "reported")
    if names:
        handles = [entries[name] for name in names]
        figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1.2)
