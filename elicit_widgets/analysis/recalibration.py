"""Comparison of a recalibrated pool with the equal-weight pool of the same answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elicit_widgets.formatting import (
    append_unit,
    format_count,
    format_number,
    format_ordinal,
    format_percentiles,
)
from elicit_widgets.stats.assessments import find_median_index, to_analysis_scale
from elicit_widgets.study.question import Question


def format_factor(factor: float) -> str:
    """Round `factor` for reading, with a third digit from 1 upward so that 1.04 is not 1."""
    return format_number(factor, 2 if factor < 1 else 3)


def format_factor_range(factors: Iterable[float]) -> str:
    """Return "0.7" or "0.7 to 1.2" for the finite `factors`, or "" if there are none."""
    finite = [factor for factor in factors if np.isfinite(factor)]
    extremes = (min(finite), max(finite)) if finite else ()
    return " to ".join(dict.fromkeys(map(format_factor, extremes)))


def format_seed_count_phrase(seed_count: int, noun: str) -> str:
    """Return a phrase such as "with 5 seed events", from `seed_count` and `noun`.

    With no seeds, the phrase says that the recalibration comes from other panels' records.
    """
    return (
        f"with {format_count(seed_count, noun)}"
        if seed_count
        else "from other panels' records alone"
    )


def compute_width_factor(recalibrated: Sequence[float], equal_weight: Sequence[float]) -> float:
    """Return the range of `recalibrated` over that of `equal_weight`, or NaN if the latter is 0."""
    width, equal_weight_width = (values[-1] - values[0] for values in (recalibrated, equal_weight))
    return width / equal_weight_width if equal_weight_width else np.nan


@dataclass(frozen=True)
class RecalibrationComparison:
    """One question's recalibrated percentiles, and the equal-weight pool's, in its own units."""

    question: Question
    levels: Sequence[float]
    recalibrated: Sequence[float]
    equal_weight: Sequence[float]

    @property
    def width_factor(self) -> float:
        """The ratio of the outer intervals' widths, on the question's scale. NaN if undefined."""
        values = to_analysis_scale([self.recalibrated, self.equal_weight], self.question.log)
        return compute_width_factor(*values.tolist())

    @property
    def median_shift(self) -> float:
        """The recalibrated median less the equal-weight one, in the question's unit."""
        index = find_median_index(tuple(self.levels))
        return self.recalibrated[index] - self.equal_weight[index]

    def format_equal_weight_percentiles(self) -> str:
        """Return the equal-weight percentiles as "3 / 10 / 40"."""
        return " / ".join(format_percentiles(self.equal_weight, self.question.limits))

    def describe(self, subject: str = "This result") -> str:
        """Return sentences that say that `subject` is recalibrated, and by what factor."""
        values = append_unit(self.format_equal_weight_percentiles(), self.question.unit)
        text = f"The equal-weight pool of the answers as given is {values}."
        if np.isnan(self.width_factor):
            return f"{subject} is recalibrated. {text}"
        scale = " on the log scale" if self.question.log else ""
        return (
            f"{subject} is recalibrated: its {self.levels[-1] - self.levels[0]:.0%} interval is "
            f"{format_factor(self.width_factor)} times as wide{scale} as with equal weights. {text}"
        )


def build_comparison_row(
    width_factor: float, equal_weight: Iterable[tuple[float | str, float]]
) -> dict[str, float]:
    """Return a workbook's cells by header, from the `equal_weight` values by level or by name."""
    row = {"recalibration width factor": width_factor}
    for key, value in equal_weight:
        row[f"equal weights, {key if isinstance(key, str) else format_ordinal(key)}"] = value
    return row


def build_recalibration_table(comparisons: Iterable[RecalibrationComparison]) -> pd.DataFrame:
    """Return the width factor and the equal-weight percentiles, by question, for a workbook."""
    rows = {
        item.question.id: build_comparison_row(
            item.width_factor, zip(item.levels, item.equal_weight, strict=True)
        )
        for item in comparisons
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("question")


def describe_recalibration(comparisons: Sequence[RecalibrationComparison], seed_count: int) -> str:
    """Summarize `comparisons`, for a pool that learnt from `seed_count` seed questions."""
    if not comparisons:
        return ""
    evidence = format_seed_count_phrase(seed_count, "seed question")
    text = f"The predictive pool recalibrates the experts' medians and intervals {evidence}"
    if not (factors := format_factor_range(item.width_factor for item in comparisons)):
        return f"{text}."
    levels = comparisons[0].levels
    scale = ""
    if any(item.question.log for item in comparisons):
        scale = " Widths are compared on the log scale where a question has one."
    median = format_factor(float(np.nanmedian([item.width_factor for item in comparisons])))
    spread = "" if median == factors else f" That is the median factor, and the range is {factors}."
    return (
        f"{text}: its {levels[-1] - levels[0]:.0%} intervals are {median} times as wide as those "
        f"of the equal-weight pool.{spread}{scale}"
    )
