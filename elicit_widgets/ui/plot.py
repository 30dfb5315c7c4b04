"""Charts as plain data, rendered by bqplot in a notebook and as SVG in the room and the report."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from elicit_widgets.array_types import Array
from elicit_widgets.formatting import choose_significant_digits, format_number
from elicit_widgets.study.question import Question

# Okabe and Ito's colour-blind-safe hues, at a lightness that shows on light and dark themes.
BLUE, ORANGE, RED, GREEN, PURPLE, GREY, SKY = (
    "#2b87cc", "#e69f00", "#e0551b", "#009e73", "#cc79a7", "#8a8a8a", "#56b4e9",
)  # fmt: skip


def needs_log_axis(values: Array) -> bool:
    """Return whether `values` are positive and so spread that a linear axis hides the smallest."""
    return bool(values.min() > 0 and values.max() > 30 * values.min())


def _format_tick(value: float, digits: int) -> str:
    return format_number(value, digits, exponent_threshold=1e9)  # tick labels must be short


def _round_up_tick_step(min_step: float) -> float:
    """Return the smallest step of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    power = 10.0 ** math.floor(math.log10(min_step))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= min_step * (1 - 1e-9))


def _shorten_labels(labels: Sequence[str], max_length: int) -> list[str]:
    """Shorten `labels` to `max_length` and number any duplicates.

    The middle is removed, since related labels usually differ at the start or the end.
    """
    shortened = []
    counts: Counter[str] = Counter()
    for label in labels:
        text = (
            label
            if len(label) <= max_length
            else f"{label[: max_length // 2]}…{label[1 - max_length // 2 :]}"
        )
        counts[text] += 1
        shortened.append(text if counts[text] == 1 else f"{text} ({counts[text]})")
    return shortened


@dataclass(frozen=True)
class Axis:
    """A chart axis with linear coordinates.

    A "log" axis holds natural logs and labels their values. A "names" axis has equal bands with
    a label at the centre of each. A "height" axis has no ticks.
    """

    label: str
    low: float
    high: float
    ticks: dict[float, str]
    kind: Literal["linear", "log", "percent", "names", "height"] = "linear"

    @classmethod
    def create_linear_axis(cls, label: str, low: float, high: float) -> Self:
        """Create a linear axis with limits rounded outward, so a small edit seldom moves them."""
        if high <= low:
            low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
        for max_steps in (7, 4, 2):
            step = _round_up_tick_step((high - low) / max_steps)
            indices = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
            values = [index * step for index in indices]
            ticks = {
                value: _format_tick(value, max(14, choose_significant_digits(values)))
                for value in values
            }
            if len(ticks) * (max(map(len, ticks.values())) + 2) <= 52:
                break
        return cls(label, min(ticks), max(ticks), ticks)

    @classmethod
    def create_log_axis(cls, label: str, low: float, high: float) -> Self:
        """Create a logarithmic axis from `low` to `high`, which are natural logarithms."""
        decades = (high - low) / math.log(10)
        if decades < 0.6:
            ticks = cls.create_linear_axis("", math.exp(low), math.exp(high)).ticks
            low = math.log(min(ticks)) if min(ticks) > 0 else low
            values = [value for value in ticks if value > 0]
            high = math.log(max(values))
        else:
            step = math.ceil(decades / 5)
            first = step * math.floor(low / math.log(10) / step)
            powers = range(max(first, -300), min(first + 8 * step, 301), step)
            mantissas = (1, 2, 5) if decades < 1.2 else (1, 3) if decades < 2.5 else (1,)
            values = [float(f"{mantissa}e{power}") for power in powers for mantissa in mantissas]
            low = max((x for x in map(math.log, values) if x <= low), default=low)
            high = min((x for x in map(math.log, values) if x >= high), default=high)
        all_ticks = {math.log(value): _format_tick(value, 14) for value in values}
        labels = [text for x, text in all_ticks.items() if low <= x <= high]
        is_mixed = any("e" in text for text in labels)
        is_crowded = len(labels) * max(map(len, labels), default=0) > 50
        if decades >= 0.6 and (decades >= 6 or is_mixed or is_crowded):
            all_ticks = {
                math.log(tick): re.sub(r"e\+?(-?)0?", r"e\1", f"{tick:.0e}") for tick in values
            }
        ticks = {x: text for x, text in all_ticks.items() if low <= x <= high}
        return cls(label, low, high, ticks, "log")

    @classmethod
    def from_question(cls, question: Question, low: float, high: float) -> Self:
        """Create an axis for `question`'s values. `low` and `high` are on its analysis scale."""
        label = question.unit or "Value"
        if question.log:
            return cls.create_log_axis(f"{label} (log scale)", low, high)
        return cls.create_linear_axis(label, low, high)

    @classmethod
    def create_percent_axis(cls, label: str, high: float = 1.0) -> Self:
        axis = cls.create_linear_axis(label, 0, high)
        return cls(
            label, 0, axis.high, {tick: f"{100 * tick:.4g}%" for tick in axis.ticks}, "percent"
        )

    @classmethod
    def create_row_axis(cls, names: Sequence[str], max_characters: int = 22) -> Self:
        """Create a vertical axis with a row for each of `names`, with row 0 at the top."""
        ticks: dict[float, str] = dict(enumerate(_shorten_labels(names, max_characters)))
        return cls("", len(names) - 0.5, -0.5, ticks, "names")

    @classmethod
    def create_band_axis(cls, names: Sequence[str], low: float, high: float) -> Self:
        """Create an axis that divides `low` to `high` into an equal band for each of `names`."""
        width = (high - low) / len(names)
        ticks = {low + (index + 0.5) * width: name for index, name in enumerate(names)}
        return cls("", low, high, ticks, "names")

    @classmethod
    def create_density_axis(cls, label: str, max_density: float) -> Self:
        """Create a density axis. It has no ticks, since density values would only distract."""
        return cls(label, 0, 1.08 * max_density, {}, "height")

    @property
    def has_grid(self) -> bool:
        return self.kind not in ("names", "height")

    def normalize_values(self, values: ArrayLike) -> Array:
        """Map `values` linearly so that `low` becomes 0 and `high` becomes 1."""
        fractions: Array = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return fractions

    def to_clipped_fractions(self, values: ArrayLike) -> list[float]:
        """Return `values` as fractions of the axis length, clipped to [0, 1] and rounded."""
        return self.normalize_values(values).clip(0, 1).round(4).tolist()  # type: ignore[no-any-return]

    def to_json(self) -> dict[str, Any]:
        ticks = list(
            zip(self.to_clipped_fractions(list(self.ticks)), self.ticks.values(), strict=True)
        )
        return {"label": self.label, "grid": self.has_grid, "ticks": ticks}


@dataclass(frozen=True, eq=False)
class PlotSeries:
    """Points drawn in one style. NaN breaks a line, and only a labelled series is in the legend.

    `kind` is a line ("line", "thin", "dashed", "bar"), a "filled" line, a pale "area", a darker
    "shade", a marker ("circle", "diamond"), or "labels", which puts `texts` at the points.
    """

    kind: str
    x: ArrayLike
    y: ArrayLike
    color: str
    label: str = ""
    texts: Sequence[str] = ()

    @classmethod
    def from_segments(
        cls, kind: str, starts: ArrayLike, ends: ArrayLike, rows: ArrayLike, color: str, label: str
    ) -> Self:
        """Create a series of horizontal segments from `starts` to `ends`, at y values `rows`."""
        starts, ends, rows = np.broadcast_arrays(starts, ends, rows)
        gap = np.full(rows.shape, np.nan)
        rows = np.where(np.isnan(starts + ends), np.nan, rows)  # bqplot detects gaps only in y
        x, y = np.c_[starts, ends, gap].ravel(), np.c_[rows, rows, gap].ravel()
        return cls(kind, x, y, color, label)

    @property
    def has_markers(self) -> bool:
        return self.kind in ("circle", "diamond")

    @property
    def fill_opacity(self) -> float:
        """The opacity of the filled area, from 0 to 1."""
        return {"area": 0.18, "filled": 0.18, "shade": 0.6}.get(self.kind, 0)

    @property
    def stroke_width(self) -> float:
        return {"bar": 6, "dashed": 1.5, "thin": 0.8, "line": 2, "filled": 2}.get(self.kind, 0)


@dataclass(frozen=True, eq=False)
class Plot:
    """A chart with a title, two axes and a list of series."""

    title: str
    x: Axis
    y: Axis
    series: list[PlotSeries] = field(default_factory=list)
    caption: str = ""
    row_height: int = 0  # pixels per row, if the chart grows with its rows
    height: int = 250  # pixels, if `row_height` is 0

    @property
    def margins(self) -> dict[str, int]:
        label_width = round(6.8 * max(map(len, self.y.ticks.values()), default=0))
        left = max(24, label_width + (36 if self.y.label else 14))
        last_label = list(self.x.ticks.values())[-1] if self.x.ticks else ""
        return {
            "top": 8,
            "right": max(26, round(3.6 * len(last_label))),
            "bottom": 42,
            "left": left,
        }

    @property
    def pixel_height(self) -> int:
        return 66 + self.row_height * len(self.y.ticks) if self.row_height else self.height

    def to_json(self) -> dict[str, Any]:
        """Return the data for js/src/screen/chart.ts, which only scales it. NaN becomes null."""
        series = [
            {name: getattr(item, name) for name in ("kind", "color", "label", "texts")}
            | {"width": item.stroke_width, "fill": item.fill_opacity}
            | {"x": self.x.to_clipped_fractions(item.x), "y": self.y.to_clipped_fractions(item.y)}
            for item in self.series
        ]
        layout = {name: getattr(self, name) for name in ("title", "caption", "margins")} | {
            "pixels": self.pixel_height
        }
        return layout | {"x": self.x.to_json(), "y": self.y.to_json(), "series": series}
