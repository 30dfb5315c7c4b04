"""The answer form for percentiles, which also shows the suggested correction."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from elicit_widgets.analysis.correction.correction import IMPLAUSIBLE_MESSAGE
from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis, format_interval_name
from elicit_widgets.analysis.correction.seed_record import build_assessments
from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.analysis.fitting.fitter import CdfJudgement, DistributionFitter
from elicit_widgets.analysis.point_masses import has_tie
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.formatting import (
    format_number,
    format_ordinal,
    format_quantity,
)
from elicit_widgets.question_views.answer_form import (
    AnswerForm,
    DisclosedFeedbackData,
    ExpertAnswerView,
)
from elicit_widgets.question_views.percentile_feedback import (
    PercentileCalibrationFeedback,
    build_chart_help,
    format_interval,
    round_derived_percentiles,
)
from elicit_widgets.question_views.percentiles.density import (
    CDF_HELP,
    describe_density_plot,
    plot_cdf,
    plot_density,
)
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.results.fit_plots import describe_fit_tails
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.stats.assessments import find_median_index, to_analysis_scale
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.question import Question
from elicit_widgets.ui.blocks import Area, Block, HorizontalContainer, Switch, Table, Text
from elicit_widgets.ui.commands import SetFittedCurveVisible
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import BLUE, ORANGE, Axis, Plot

Values = tuple[float, ...]
_ROUNDING_TOLERANCE = 0.1  # as a fraction of the interval's width on the analysis scale
_MIN_REPORTED_SHIFT = 0.05  # of the median, as a fraction of the interval's width


def build_percentile_control_spec(question: Question, levels: Sequence[float]) -> dict[str, Any]:
    """Build the input control's options for `question` at the probability `levels`."""
    return {
        "kind": "percentiles",
        "levels": list(levels),
        "ordinals": [format_ordinal(level) for level in levels],
        "unit": question.unit,
        "scale": question.scale,
        "count": question.count,
        "fraction": question.is_fraction,
        "bounds": [limit if math.isfinite(limit) else None for limit in question.limits],
    }


class PercentileForm(AnswerForm):
    """The form that asks for a quantity's percentiles."""

    answer_label = "Stated"

    def build_control_spec(self) -> dict[str, Any]:
        return build_percentile_control_spec(self.question, self.state.levels)

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return tuple(value)

    def to_answer_value(self, content: FormValues) -> Any:
        return content.value

    def is_rounding_of(self, value: Any, reference: Any) -> bool:
        edited, original = to_analysis_scale([value, reference], self.question.log)
        return bool(np.abs(edited - original).max() <= _ROUNDING_TOLERANCE * np.ptp(original))

    @property
    def _interval_name(self) -> str:
        return format_interval_name(self.state.levels[-1] - self.state.levels[0])

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        feedback = disclosed.feedback
        if response.value is None:
            panels: dict[Area, list[Block]] = dict(feedback.blocks_by_area) if feedback else {}
            panels["answer"] = [Text("A finished answer is drawn here as a curve.", "note")]
            plots = dict(feedback.plots_by_area) if feedback else {}
            return ExpertAnswerView(
                self._build_truth_message(response, disclosed.truth), plots, panels
            )
        is_tied = has_tie(self._compute_display_percentiles(response.value))
        fit = (
            self._try_fit_distribution(response.value) if disclosed.smooth and not is_tied else None
        )
        view = self._build_view_with_correction(response, disclosed, fit)
        if disclosed.show_advice and not is_tied:
            is_smooth = disclosed.smooth
            switch = Switch(
                "smooth", "Show a smooth fit", is_smooth, SetFittedCurveVisible(not is_smooth)
            )
            view.panels["answer"] = [
                HorizontalContainer("chart-controls", [*view.panels["answer"], switch])
            ]
        if fit:
            view.panels["answer"].append(Text(describe_fit_tails(fit, self.question)))
        return view

    def _compute_display_percentiles(self, value: Any) -> Values:
        """Return the percentiles of `value`: unchanged if entered directly, otherwise rounded."""
        values = self.state.compute_percentiles(self.question.id, value)
        if self.question.kind_definition.takes_percentiles:
            return values
        return round_derived_percentiles(values, self.question)

    def _try_fit_distribution(self, value: Any) -> Fit | None:
        """Fit a distribution to `value`, or return None if too few points are in bounds."""
        points = self.question.kind_definition.compute_cdf_points(
            value, self.question, self.state.levels
        )
        try:
            return DistributionFitter([CdfJudgement(self.question, *points)]).fit(0)
        except InputError:
            return None  # too few points lie inside the bounds

    def _build_view_with_correction(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData, fit: Fit | None
    ) -> ExpertAnswerView:
        """Build the view of `response`, which must have a value, with any suggested correction."""
        feedback, values = disclosed.feedback, self._compute_display_percentiles(response.value)
        rows = self._get_percentiles_by_label(response)
        suggestion: Values | None = None
        advice: list[Block] = []
        # A draft's fields hold other numbers, and adopted values are not corrected twice.
        show_advice = disclosed.show_advice and response.content.finished and not response.adopted
        if feedback and show_advice and has_tie(values):
            advice = [Text("Tied values put a real chance on one value, which is not corrected.")]
        elif feedback and show_advice:
            suggestion = feedback.compute_corrected_percentiles(self.question, values)
            verb = "try" if disclosed.editable else "the advice would have been to try"
            advice_text = self._format_correction_advice(response.value, suggestion, feedback, verb)
            if suggestion and suggestion != values:
                advice_text += " “Corrected” is only this suggestion: your answer is unchanged."
            advice = [Text(advice_text, "note")]
        plots = dict(feedback.plots_by_area) if feedback else {}
        panels: dict[Area, list[Block]] = {}
        if suggestion and feedback:
            rows["Corrected"] = suggestion
            advice = self._build_implausibility_warning(values, suggestion, feedback) or advice
            answer = build_assessments([self.question], [values], self.state.levels)
            panels = feedback.build_blocks_by_area(self.question.id, answer)
        elif feedback:
            panels = dict(feedback.blocks_by_area)
        if any(map(has_tie, rows.values())):
            plots["answer"] = plot_cdf(self.question, self.state.levels, rows, disclosed.truth)
            panels["answer"] = [build_chart_help(CDF_HELP)]
        else:
            plots["answer"] = plot_density(
                self.question, self.state.levels, rows, disclosed.truth, fit
            )
            panels["answer"] = [build_chart_help(describe_density_plot(self.question, rows))]
        messages = [
            *self._build_truth_message(response, disclosed.truth),
            *advice,
            self._build_percentile_table(rows),
        ]
        adoptable = suggestion if self.question.kind_definition.takes_percentiles else None
        return ExpertAnswerView(messages, plots, panels, adoptable)

    def build_shared_answers_plot_and_table(
        self, title: str, answers: Mapping[str, Any], viewer_label: str
    ) -> tuple[Plot, Rows]:
        levels = self.state.levels
        answers = {
            label: self._compute_display_percentiles(value) for label, value in answers.items()
        }
        values = to_analysis_scale(list(answers.values()), self.question.log)
        rows, is_viewer = (
            np.arange(len(values)),
            np.array([label == viewer_label for label in answers]),
        )
        series = build_range_bars(
            values[~is_viewer], rows[~is_viewer], levels, BLUE, "Others" if viewer_label else ""
        )
        if viewer_label:
            series += build_range_bars(values[is_viewer], rows[is_viewer], levels, ORANGE, "You")
        axis = Axis.from_question(self.question, values.min(), values.max())
        height = max(15, min(26, 220 // len(rows)))
        plot = Plot(
            title,
            axis,
            Axis.create_row_axis(list(answers)),
            series,
            format_bars_caption(levels),
            height,
        )
        return plot, self._build_percentile_table(answers).rows

    def _get_percentiles_by_label(self, response: QuestionResponse) -> dict[str, Values]:
        label = "Adopted" if response.adopted else self.answer_label
        if not response.content.finished:
            label = "Last finished"
        if response.adopted and response.uncorrected_value:
            return {
                "First said": self._compute_display_percentiles(response.uncorrected_value),
                label: self._compute_display_percentiles(response.value),
            }
        return {label: self._compute_display_percentiles(response.value)}

    def _build_percentile_table(self, rows: Mapping[str, Values]) -> Table:
        unit = f" ({self.question.unit})" if self.question.unit else ""
        header = [f"Percentile{unit}", *map(format_ordinal, self.state.levels)]
        body = [
            [label, *(format_number(value, 15) for value in values)]
            for label, values in rows.items()
        ]
        return Table([header, *body])

    def _format_range(self, values: Values) -> str:
        return format_interval(values, self.question.unit)

    def _format_correction_advice(
        self,
        value: Any,
        suggestion: Values | None,
        feedback: PercentileCalibrationFeedback,
        verb: str,
    ) -> str:
        values = self._compute_display_percentiles(value)
        if suggestion is None:
            return feedback.fit_error or "This method has no usable correction for this answer."
        if suggestion == values:
            return "The correction leaves this answer as it is."
        other_seed_ids = [seed_id for seed_id in feedback.seed_ids if seed_id != self.question.id]
        evidence = "your other answers" if other_seed_ids else "how most experts do"
        is_following_others = feedback.method == "predictive" and (
            feedback.diagnosis.has_few_seeds or feedback.diagnosis.category != "over-confident"
        )
        if other_seed_ids and is_following_others:
            evidence += " and how most experts do"
        advice = f"Going by {evidence}, {verb} {self._format_suggestion(value, suggestion)}"
        median_index = find_median_index(self.state.levels)
        ratio = format_number((suggestion[-1] - suggestion[0]) / (values[-1] - values[0]), 2)
        comparison = "about" if ratio == "1" else f"{ratio} times"
        advice += f". That makes the whole interval {comparison} as wide"
        is_wider = ratio != "1" and np.ptp(suggestion) > np.ptp(values)
        if is_following_others and is_wider and feedback.diagnosis.category != "over-confident":
            advice += ", because most experts' intervals are too narrow"
        shift = suggestion[median_index] - values[median_index]
        if other_seed_ids and abs(shift) >= _MIN_REPORTED_SHIFT * np.ptp(values):
            advice += f". {self._describe_median_shift(shift, feedback.diagnosis)}"
        return f"{advice}."

    @staticmethod
    def _describe_median_shift(shift: float, diagnosis: CalibrationDiagnosis) -> str:
        """Return a clause that says why the correction moves the median by `shift`."""
        reason = f"your other estimates were on the {'low' if shift > 0 else 'high'} side"
        if diagnosis.bias_sign * shift > 0:
            reason = diagnosis.format_bias_count()
        return f"The middle moves {'up' if shift > 0 else 'down'} because {reason}"

    def _format_suggestion(self, value: Any, suggestion: Values) -> str:
        """Format the percentiles `suggestion` in the terms of the answer `value`."""
        text = f"{self._format_range(suggestion)} as your {self._interval_name}"
        median_index = find_median_index(self.state.levels)
        if 0 < median_index < len(suggestion) - 1:
            median = format_quantity(suggestion[median_index], self.question.unit)
            text += f", with {median} in the middle"
        return text

    def _build_implausibility_warning(
        self, values: Values, suggestion: Values, feedback: PercentileCalibrationFeedback
    ) -> list[Block]:
        original, corrected = (
            build_assessments([self.question], [percentiles], self.state.levels)
            for percentiles in (values, suggestion)
        )
        if (
            not feedback.method
            or not METHODS[feedback.method].flag_implausible_corrections(original, corrected).any()
        ):
            return []
        return [
            Text(
                f"With this method, {IMPLAUSIBLE_MESSAGE}. Try the Predictive one, under Methods.",
                "warning",
            )
        ]

    def _build_truth_message(self, response: QuestionResponse, truth: float | None) -> list[Block]:
        if truth is None:
            return []
        truth_text = f"The true value is {format_quantity(truth, self.question.unit)}"
        values = response.uncorrected_value or response.value
        if values is None:
            return [Text(f"{truth_text}.", "note")]
        interval = self._format_range(self._compute_display_percentiles(values))
        values = self.state.compute_percentiles(self.question.id, values)
        is_hit = values[0] <= truth <= values[-1]
        range_label = f"your {self._interval_name}"
        if response.adopted:
            range_label = (
                "the interval that you first gave"
                if response.uncorrected_value
                else "the adopted interval"
            )
        if is_hit:
            return [Text(f"{truth_text}, inside {range_label} ({interval}).", "success")]
        return [Text(f"{truth_text}, outside {range_label} ({interval}).", "warning")]
