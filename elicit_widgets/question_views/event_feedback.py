"""Calibration feedback on event probabilities: a reliability diagram, text and a recalibration."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from elicit_widgets.analysis.probabilities import build_outcome_rows, get_outcome_probabilities
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import Table, format_count, format_percent
from elicit_widgets.stats import event_forecasts
from elicit_widgets.stats.event_forecasts import (
    EventOutcomeRows,
    LogOddsRecalibration,
    ReliabilityBins,
    to_log_odds,
)
from elicit_widgets.study.question import Question
from elicit_widgets.ui import blocks
from elicit_widgets.ui.blocks import Area, Block, CollapsibleSection, StyledContainer, Text
from elicit_widgets.ui.plot import BLUE, GREY, ORANGE, Axis, Plot, PlotSeries

_PROBABILITY_GRID = np.linspace(0.02, 0.98, 49)
_TAIL_PROBABILITY = 0.05  # on each side, as in the band of the reliability diagram
_MIN_ANSWERS_FOR_CONCLUSION = 10


def plot_reliability(
    title: str, bins: ReliabilityBins, label: str, extra_series: Sequence[PlotSeries] = ()
) -> Plot:
    """Plot the observed frequency of each of `bins` against its mean stated probability."""
    mean_probabilities, rates = bins.mean_probabilities, bins.hits / bins.sizes
    band = (
        np.r_[0, mean_probabilities, 1, mean_probabilities[::-1], 0],
        np.r_[0, bins.low, 1, bins.high[::-1], 0],
    )
    return Plot(
        title,
        Axis.create_percent_axis("Probability given"),
        Axis.create_percent_axis("How often it came true"),
        [
            PlotSeries("area", *band, GREY, "Within luck"),
            PlotSeries("dashed", [0, 1], [0, 1], GREY),
            *extra_series,
            PlotSeries("line", mean_probabilities, rates, BLUE),
            PlotSeries("circle", mean_probabilities, rates, BLUE, label),
        ],
        "Each dot groups similar answers. On the dashed line, things came true as often as you "
        "said.",
        height=200,
    )


def _compute_count_distribution(probabilities: Array) -> Array:
    """Return the distribution of the number of independent events with `probabilities` to occur."""
    distribution: Array = np.ones(1)
    for probability in probabilities:
        distribution = np.convolve(distribution, [1 - probability, probability])
    return distribution


class EventCalibrationFeedback:
    """Calibration feedback on one expert's answers to the events whose truths they have seen."""

    def __init__(
        self, answers: Sequence[tuple[Question, Any]], show_recalibration: bool = True
    ) -> None:
        self._show_recalibration = show_recalibration
        self.questions = [question for question, _ in answers]
        self.rows = build_outcome_rows(self.questions)
        self.probabilities = np.concatenate(
            [get_outcome_probabilities(*answer) for answer in answers]
        )

    def _fit_recalibration(self, excluded_id: str = "") -> LogOddsRecalibration:
        is_excluded = np.array([question.id == excluded_id for question in self.questions])
        probabilities = np.where(is_excluded[self.rows.question], np.nan, self.probabilities)
        return event_forecasts.fit_expert_recalibration(self.rows, probabilities)

    def recalibrate_answer(self, question: Question, probabilities: Array) -> Array:
        """Recalibrate `probabilities` with a fit to the revealed seeds other than `question`."""
        rows = EventOutcomeRows(
            np.zeros(len(probabilities), dtype=int), np.full(len(probabilities), np.nan)
        )
        odds = to_log_odds(probabilities)
        odds[probabilities == 0] = (
            odds.min()
        )  # an outcome that was ruled out stays the least likely
        return self._fit_recalibration(question.id).apply(rows, probabilities, odds)

    @cached_property
    def reliability_bins(self) -> ReliabilityBins:
        return ReliabilityBins.from_forecasts(self.probabilities, self.rows.happened)

    @cached_property
    def _top_choices(self) -> tuple[Array, Array]:
        """The probability of each answer's most probable outcome, and whether it occurred.

        An answer with no single most probable outcome, such as 50%, is omitted.
        """
        choices = []
        for index in range(len(self.questions)):
            mask = self.rows.question == index
            probabilities, happened = self.probabilities[mask], self.rows.happened[mask]
            if len(probabilities) == 1:
                probabilities = np.r_[probabilities, 1 - probabilities]
                happened = np.r_[happened, 1 - happened]
            if (probabilities == probabilities.max()).sum() == 1:
                choices.append((probabilities.max(), happened[probabilities.argmax()]))
        confidences, hits = np.reshape(choices, (-1, 2)).T
        return confidences, hits

    @cached_property
    def summary_sentences(self) -> list[str]:
        """A headline that compares the hit rate with the mean probability, and a conclusion."""
        confidences, hits = self._top_choices
        if not len(hits):
            return ["None of your answers favours one outcome, so none was right or wrong."]
        hit_count = int(hits.sum())
        headline = (
            f"What you thought most likely came true in {hit_count} of "
            f"{format_count(len(hits), 'question')} ({hit_count / len(hits):.0%}). You gave it "
            f"{format_percent(confidences.mean())}{' on average' if len(hits) > 1 else ''}."
        )
        if tie_count := len(self.questions) - len(hits):
            headline += f" That leaves out {format_count(tie_count, 'answer')} with no favourite."
        distribution = _compute_count_distribution(confidences)
        if distribution[: hit_count + 1].sum() < _TAIL_PROBABILITY:
            conclusion = (
                "You were too sure for luck to explain it. Give less extreme probabilities."
            )
        elif distribution[hit_count:].sum() < _TAIL_PROBABILITY:
            conclusion = "You know more than you claim. Give more extreme probabilities."
        elif len(hits) < _MIN_ANSWERS_FOR_CONCLUSION:
            conclusion = "These are too few answers to tell whether you are too sure."
        else:
            conclusion = "Luck alone could explain any gap between those two percentages."
        return [headline, conclusion]

    @cached_property
    def reliability_table(self) -> Table:
        """The counts behind each dot of the reliability diagram."""
        rows = [["Probability you gave", "Times given", "Came true"]]
        bins = self.reliability_bins
        for mean, hit_count, size in zip(
            bins.mean_probabilities.tolist(), bins.hits.tolist(), bins.sizes.tolist(), strict=True
        ):
            prefix = "" if np.isclose(self.probabilities, mean).sum() == size else "About "
            rate = f"{hit_count} ({hit_count / size:.0%})"
            rows.append([prefix + format_percent(mean), str(size), rate])
        return rows

    def describe_brier_score(self) -> str:
        brier = event_forecasts.compute_brier_scores(self.rows, self.probabilities[:, None]).mean()
        uniform_brier = event_forecasts.compute_brier_scores(
            self.rows, 1 / np.maximum(self.rows.question_row_counts, 2)[:, None]
        ).mean()
        return (
            f"Your Brier score, the mean squared error of your probabilities, is {brier:.3f}. "
            f"0 is perfect, and equal probabilities throughout score {uniform_brier:.2f}."
        )

    @cached_property
    def _recalibration_series(self) -> PlotSeries:
        rows = EventOutcomeRows(
            np.arange(len(_PROBABILITY_GRID)), np.full(len(_PROBABILITY_GRID), np.nan)
        )
        recalibrated = self._fit_recalibration().apply(
            rows, _PROBABILITY_GRID, to_log_odds(_PROBABILITY_GRID)
        )
        return PlotSeries("line", _PROBABILITY_GRID, recalibrated, ORANGE, "Suggested probability")

    def build_reliability_plot(self, *markers: PlotSeries) -> Plot:
        """Build the reliability diagram, with the recalibration curve and `markers` if enabled."""
        extra_series = [self._recalibration_series, *markers] if self._show_recalibration else []
        return plot_reliability("Reliability diagram", self.reliability_bins, "You", extra_series)

    @property
    def blocks_by_area(self) -> dict[Area, list[Block]]:
        """The headline and the collapsed details of the reliability diagram, by screen area."""
        headline, *conclusions = self.summary_sentences
        details: list[Block] = [
            blocks.Table(self.reliability_table),
            Text(self.describe_brier_score()),
        ]
        return {
            "headline": [
                StyledContainer("event-headline", "headline", [Text(headline)]),
                *map(Text, conclusions),
            ],
            "answer": [
                CollapsibleSection("event-details", "The numbers behind this chart", details)
            ],
        }
