"""The plots and text that show an expert the calibration and biases of their percentiles."""

import math
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from elicit_widgets.analysis.correction.correction import Correction
from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis
from elicit_widgets.analysis.correction.seed_record import ExpertSeedAnswers, build_assessments
from elicit_widgets.analysis.point_masses import has_tie
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.formatting import format_quantity, round_percentiles, truncate_text
from elicit_widgets.question_views.calibration_plots import (
    CALIBRATION_CURVE_HELP,
    plot_calibration_curve,
    plot_intervals_against_truths,
)
from elicit_widgets.question_views.methods_section import (
    METHODS_INTRODUCTION,
    build_method_controls,
    build_parameter_table,
    describe_curve_errors,
    describe_parameters,
)
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.study.kinds.percentiles import find_percentile_validation_error
from elicit_widgets.study.question import Question
from elicit_widgets.ui.blocks import Area, Block, CollapsibleSection, StyledContainer, Table, Text
from elicit_widgets.ui.commands import FeedbackSection, SetFeedbackSectionOpen
from elicit_widgets.ui.plot import Plot

Percentiles = tuple[float, ...]
_MAX_ROW_LABEL_LENGTH = 22


def format_interval(values: Percentiles, unit: str) -> str:
    """Format the outer percentiles of `values` as "low to high", each with `unit`."""
    return f"{format_quantity(values[0], unit)} to {format_quantity(values[-1], unit)}"


def round_derived_percentiles(values: Percentiles, question: Question) -> Percentiles:
    """Round `values`, which are computed rather than entered, for display.

    A count's interval is rounded inward, so that it contains the same integers, unless that
    would create a tie. On a linear scale, decimals after the first are dropped if the interval's
    width makes them meaningless, unless the value would then equal 0 or a limit.
    """
    if question.count:
        low, *inner, high = (round(value, 9) for value in values)
        integers = tuple(map(float, (math.ceil(low), *map(round, inner), math.floor(high))))
        if (np.diff(integers) > 0).all():
            return integers
    rounded = tuple(round_percentiles(values, question.limits))
    if question.log or has_tie(rounded):
        return rounded
    decimal_count = max(
        1,
        2 - math.floor(math.log10(rounded[-1] - rounded[0])),
        1 - math.floor(math.log10(np.diff(rounded).min())),
    )
    lower, upper = question.limits
    return tuple(
        shorter if (shorter := round(value, decimal_count)) and lower < shorter < upper else value
        for value in rounded
    )


def build_chart_help(paragraphs: Collection[str]) -> Block:
    """Build the collapsed section that explains a chart in `paragraphs`."""
    return CollapsibleSection("chart-help", "How to read this", [*map(Text, paragraphs)])


class PercentileCalibrationFeedback:
    """Calibration feedback on one expert's revealed `seeds`, corrected by `method` unless None.

    Args:
        question_numbers: The number that the expert sees for each seed, by question id.
        in_sample: Whether a seed's correction is fitted to its own truth too.
        open_sections: The collapsible sections that are open. The others' content is not built.
    """

    methods_introduction = METHODS_INTRODUCTION

    def __init__(
        self,
        seeds: ExpertSeedAnswers,
        method: str | None,
        question_numbers: Mapping[str, int],
        *,
        in_sample: bool = False,
        open_sections: Collection[FeedbackSection] = (),
    ) -> None:
        self.seeds, self.method, self.in_sample = seeds, method, in_sample
        self._question_numbers, self._open_sections = question_numbers, open_sections
        self.seed_ids = [question.id for question in seeds.questions]
        self.diagnosis = CalibrationDiagnosis.from_assessments(seeds.assessments, seeds.truths)
        self.fit: Correction | None = None
        self.fit_error = ""
        try:
            self.fit = Correction(method, seeds.assessments, seeds.truths) if method else None
        except InputError as error:
            self.fit_error = str(error)

    def _is_left_out(self, question_id: str) -> bool:
        """Return whether the correction of `question_id` is fitted to the other seeds only."""
        return not self.in_sample and question_id in self.seed_ids

    def compute_corrected_percentiles(
        self, question: Question, values: Percentiles
    ) -> Percentiles | None:
        """Return the answer `values` to `question` corrected, or None if no correction is valid.

        They are rounded once, so that the table, the curve, the advice and the Adopt button agree.
        """
        if self.fit is None:
            return None
        levels = self.seeds.assessments.levels
        if self._is_left_out(question.id):
            row = self.seed_ids.index(question.id)
            all_corrected, is_solved = self.fit.leave_one_out_result
            if not is_solved[row]:
                return None
            corrected = all_corrected[row : row + 1]
        else:
            corrected = self.fit.adjust_assessments(build_assessments([question], [values], levels))
        unrounded = tuple(corrected.get_values_in_user_units()[0].tolist())
        if question.count:
            rounded = tuple(float(round(x)) for x in round_percentiles(unrounded, question.limits))
        else:
            rounded = round_derived_percentiles(unrounded, question)
        return None if find_percentile_validation_error(rounded, question, levels) else rounded

    @cached_property
    def _stated_percentiles(self) -> list[Percentiles]:
        """Each seed's percentiles: unchanged if entered directly, otherwise rounded."""
        return [
            values
            if question.kind_definition.takes_percentiles
            else round_derived_percentiles(values, question)
            for question, values in zip(self.seeds.questions, self.seeds.percentiles, strict=True)
        ]

    @cached_property
    def general_advice(self) -> str:
        """The advice to show where no answer has its own, or "" if it would only fit noise."""
        category, bias_sign = self.diagnosis.category, self.diagnosis.bias_sign
        actions = []
        if bias_sign:
            actions.append(f"aim {'higher' if bias_sign > 0 else 'lower'}")
        if category != "unclear":
            spacing = "further apart" if category == "over-confident" else "closer together"
            actions.append(f"put your low and high values {spacing}")
        if not actions:
            return ""
        advice = f"Next time, {' and '.join(actions)}. {self._describe_advice_example()}"
        return f"{self.diagnosis.describe_bias()} {advice}".strip()

    def _is_advice_example(self, stated: Percentiles, corrected: Percentiles, truth: float) -> bool:
        """Return whether changing `stated` to `corrected` illustrates `general_advice`.

        Advice to widen or to shift needs a `truth` outside `stated`, on the side of any bias.
        """
        category, bias_sign = self.diagnosis.category, self.diagnosis.bias_sign
        low_change, high_change = corrected[0] - stated[0], corrected[-1] - stated[-1]
        miss_sign = int(truth > stated[-1]) - int(truth < stated[0])
        if category == "over-confident" and high_change <= low_change:
            return False
        if category == "under-confident" and high_change >= low_change:
            return False
        if bias_sign:
            return miss_sign == bias_sign and (high_change > 0 if bias_sign > 0 else low_change < 0)
        if category == "over-confident":
            return miss_sign != 0 and low_change <= 0 <= high_change
        return high_change <= 0 <= low_change

    def _describe_advice_example(self) -> str:
        """Describe the last seed that illustrates `general_advice`, or return "" if none does.

        A seed whose corrected interval contains its truth is preferred.
        """
        fallback = ""
        for question, stated in zip(
            self.seeds.questions[::-1], self._stated_percentiles[::-1], strict=True
        ):
            corrected = self.compute_corrected_percentiles(question, stated)
            if corrected is None or not self._is_advice_example(stated, corrected, question.truth):
                continue
            example = (
                f"For “{question.wording}”, that would be "
                f"{format_interval(corrected, question.unit)} instead of "
                f"{format_interval(stated, question.unit)} (the true value was "
                f"{question.kind_definition.format_truth(question)})."
            )
            if corrected[0] <= question.truth <= corrected[-1]:
                return example
            fallback = fallback or example
        return fallback

    @cached_property
    def _stated_and_corrected_pit_values(self) -> tuple[Array, Array]:
        """The sorted CDF values at the seeds' truths, before and after the correction."""
        stated_curve = self.seeds.assessments.to_binormal().cdf(self.seeds.truths)
        corrected_curve = (
            self.fit.compute_cdf_at_truths(in_sample=self.in_sample) if self.fit else np.empty(0)
        )
        return np.sort(stated_curve), np.sort(corrected_curve)

    @cached_property
    def calibration_plot(self) -> Plot:
        """The calibration curve, which needs at least one seed."""
        return plot_calibration_curve(*self._stated_and_corrected_pit_values, self.diagnosis)

    @cached_property
    def _question_labels(self) -> list[str]:
        return [
            f"{self._question_numbers[question.id]}. {question.title or question.wording}"
            for question in self.seeds.questions
        ]

    @cached_property
    def intervals_plot(self) -> Plot:
        """The plot of each interval against its truth, which needs at least one seed."""
        labels = [truncate_text(label, _MAX_ROW_LABEL_LENGTH) for label in self._question_labels]
        return plot_intervals_against_truths(self.seeds, labels)

    @cached_property
    def plots_by_area(self) -> dict[Area, Plot]:
        """The feedback plots, keyed by screen area."""
        if not self.seed_ids:
            return {}
        plots: dict[Area, Plot] = {"calibration": self.calibration_plot}
        if "record" in self._open_sections:
            plots["record"] = self.intervals_plot
        return plots

    def _build_record_table(self) -> Rows:
        """Build the table of intervals and truths, from which the headline can be counted."""
        rows = [["Question", f"Your {self.diagnosis.interval_name}", "True value", "It fell"]]
        assessments, truths = self.seeds.assessments, self.seeds.truths
        is_below, is_above = truths < assessments.values[:, 0], truths > assessments.values[:, -1]
        for row, question in enumerate(self.seeds.questions):
            rows.append(
                [
                    self._question_labels[row],
                    format_interval(self._stated_percentiles[row], question.unit),
                    question.kind_definition.format_truth(question),
                    "below" if is_below[row] else "above" if is_above[row] else "inside",
                ]
            )
        return rows

    def _build_record_blocks(self) -> list[Block]:
        sentences = self.diagnosis.describe_calibration()[1:]
        return [Text(" ".join(sentences)), Table(self._build_record_table(), left_aligned=True)]

    def _fit_correction_for_question(self, fit: Correction, question_id: str) -> Correction:
        """Return `fit`, or its refit without `question_id` if that seed is left out."""
        if not self._is_left_out(question_id):
            return fit
        is_other = np.arange(len(self.seed_ids)) != self.seed_ids.index(question_id)
        return Correction(fit.method, fit.seeds[is_other], fit.truths[is_other])

    def build_parameter_blocks(
        self, question_id: str = "", answer: PercentileAssessments | None = None
    ) -> list[Block]:
        """Build the parameter table and its notes. `answer` is a corrected answer's original."""
        if self.fit is None:
            return [Text(self.fit_error, "note")] if self.fit_error else []
        answer_fit = self._fit_correction_for_question(self.fit, question_id) if answer else None
        notes = [describe_parameters(answer_fit or self.fit, answer)]
        if not self.in_sample:
            notes.append("An answer whose true value is known is corrected from the others only.")
        return [
            Table(build_parameter_table(self.fit, answer_fit, answer)),
            Text(" ".join(notes), "quiet"),
            Text(describe_curve_errors(*self._stated_and_corrected_pit_values), "quiet"),
            Text(self.fit.describe_expected_coverage(), "quiet"),
        ]

    def build_blocks_by_area(
        self, question_id: str = "", answer: PercentileAssessments | None = None
    ) -> dict[Area, list[Block]]:
        """Build the text and controls beside the feedback plots, keyed by screen area.

        Args:
            question_id, answer: The question on screen and its answer, if that is shown with a
                correction. Its advice then replaces the general advice.
        """
        headline: list[Block] = [Text(self.diagnosis.describe_miss_count())]
        panels: dict[Area, list[Block]] = {
            "headline": [StyledContainer("headline", "headline", headline)]
        }
        if not self.seed_ids:
            return panels
        if answer is None and self.general_advice:
            panels["headline"].append(Text(self.general_advice))
        help_paragraphs = list(CALIBRATION_CURVE_HELP)
        if self.fit:
            help_paragraphs.append(
                "The orange “Corrected” line shows how you would have done with the suggested "
                "values. A suggestion does not change your answer unless you adopt it."
            )
        panels["calibration"] = [build_chart_help(help_paragraphs)]
        record_blocks = self._build_record_blocks() if "record" in self._open_sections else []
        panels["record"] = [self._build_section("record", "Question by question", record_blocks)]
        if self.method:
            method_blocks: list[Block] = [
                Text(METHODS_INTRODUCTION, "quiet"),
                *build_method_controls(self.method, in_sample=self.in_sample),
            ]
            if "methods" in self._open_sections:
                method_blocks += self.build_parameter_blocks(question_id, answer)
            panels["methods"] = [
                self._build_section("methods", "Methods and fitted parameters", method_blocks)
            ]
        return panels

    def _build_section(self, section: FeedbackSection, title: str, blocks: list[Block]) -> Block:
        is_open = section in self._open_sections
        command = SetFeedbackSectionOpen(section, not is_open)
        return CollapsibleSection(section, title, blocks, is_open, command)

    @cached_property
    def blocks_by_area(self) -> dict[Area, list[Block]]:
        """The result of `build_blocks_by_area` for a screen that shows no corrected answer."""
        return self.build_blocks_by_area()
