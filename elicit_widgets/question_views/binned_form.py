"""The base of the answer forms whose control draws a histogram, with a fitted density over it."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import format_quantity
from elicit_widgets.question_views.answer_form import DisclosedFeedbackData, ExpertAnswerView
from elicit_widgets.question_views.percentiles.form import PercentileForm
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.stats.assessments import from_analysis_scale, to_analysis_scale
from elicit_widgets.study.kinds.binned import list_edges_between_limits
from elicit_widgets.ui.blocks import Block, CollapsibleSection, Text
from elicit_widgets.ui.form_content import FormValues

_BIN_FRACTIONS = np.linspace(0.001, 0.999, 9)


class BinnedForm(PercentileForm):
    """Base class for forms in which an expert enters one mass per bin.

    The percentiles are derived from the masses, so a correction is shown but cannot be adopted.
    """

    @abstractmethod
    def _list_bin_labels(self) -> list[str]:
        """Return the label of each bin."""

    @abstractmethod
    def _format_mass(self, masses: Sequence[float], bin_index: int) -> str:
        """Format the mass at `bin_index` of `masses` in the terms in which it was entered."""

    def _compute_bin_widths(self) -> Array:
        """Return the width of each bin on the question's scale, as a fraction of the total."""
        edges = self.question.kind_definition.get_bin_edges(self.question)
        widths: Array = np.diff(to_analysis_scale(edges, self.question.log))
        return widths / float(widths.sum())

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return tuple(mass or None for mass in value)

    def to_answer_value(self, content: FormValues) -> Any:
        return tuple(mass or 0.0 for mass in content.value)

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        feedback = disclosed.feedback
        if response.value is None:
            return ExpertAnswerView(
                self._build_truth_message(response, disclosed.truth),
                dict(feedback.plots_by_area) if feedback else {},
                dict(feedback.blocks_by_area) if feedback else {},
            )
        view = self._build_view_with_correction(response, disclosed, None)
        plots = dict(view.plots)
        if not feedback:
            del plots["answer"]  # with no truth or correction, it would repeat the control's chart
            del view.panels["answer"]
        fit = self._try_fit_distribution(response.value)
        total_mass = sum(response.value)
        overlay = self._compute_density_overlay_points(fit, total_mass) if fit else []
        messages = list(view.messages)
        if disclosed.truth is None:
            tails = self._describe_tails(response.value, can_advise=not feedback)
            messages.insert(0, Text(tails))
        messages.append(
            CollapsibleSection(
                "bin-method",
                "How these numbers are worked out",
                list(map(Text, self._list_method_sentences(response.value, fit))),
            )
        )
        return ExpertAnswerView(messages, plots, view.panels, overlay=overlay)

    def describe_entered_values(self, value: Any) -> str:
        return "; ".join(
            f"{label}: {self._format_mass(value, index)}"
            for index, label in enumerate(self._list_bin_labels())
            if value[index]
        )

    def _describe_tails(self, masses: Sequence[float], *, can_advise: bool) -> str:
        """Describe the outermost nonempty bins of `masses`, and what lies beyond them.

        With `can_advise` false, it omits the advice, since a correction gives its own.
        """
        edges = [
            format_quantity(edge, self.question.unit)
            for edge in list_edges_between_limits(self.question)
        ]
        nonempty_indices = [index for index, mass in enumerate(masses) if mass]
        first, last = nonempty_indices[0], nonempty_indices[-1]
        if first == last:
            summary = f"You put everything on “{self._list_bin_labels()[first]}”."
        else:
            summary = (
                f"You put {self._format_mass(masses, first)} below {edges[first + 1]}, and "
                f"{self._format_mass(masses, last)} above {edges[last]}."
            )
        if not can_advise:
            return summary
        empty_tails = [f"below {edges[first]}"] if first > 0 else []
        empty_tails += [f"above {edges[last + 1]}"] if last < len(masses) - 1 else []
        if not empty_tails:
            return f"{summary} Does that sound right?"
        return (
            f"{summary} That rules out any value {' or '.join(empty_tails)}. If one is possible, "
            "give it some probability."
        )

    def _list_method_sentences(self, masses: Sequence[float], fit: Fit | None) -> list[str]:
        """Explain how the percentiles and the curve of `fit` follow from `masses`."""
        scale_note = ", on the log scale" if self.question.log else ""
        sentences = [
            f"Each range's probability is spread evenly over it{scale_note}. The 50th percentile, "
            "or median, then has half of the probability below it, and likewise for the others."
        ]
        if fit:
            sentences.append(
                "The line over the bars is the closest smooth curve, shown as a guide "
                f"(statisticians call its shape “{fit.title}”). "
                "The percentiles do not depend on it."
            )
        return sentences

    def _build_truth_message(self, response: QuestionResponse, truth: float | None) -> list[Block]:
        """Give the mass of the bin that contains `truth`, and say whether it is scored as a hit."""
        if truth is None or (masses := response.value) is None:
            return super()._build_truth_message(response, truth)
        bin_index = bisect_left(self.question.cuts, truth)
        percentiles = self.state.compute_percentiles(self.question.id, masses)
        is_hit = percentiles[0] <= truth <= percentiles[-1]
        message = (
            f"The true value is {format_quantity(truth, self.question.unit)}, "
            f"{'inside' if is_hit else 'outside'} your {self._interval_name} "
            f"({self._format_range(self._compute_display_percentiles(masses))}). You put "
            f"{self._format_mass(masses, bin_index)} on “{self._list_bin_labels()[bin_index]}”."
        )
        return [Text(message, "success" if is_hit else "warning")]

    def _compute_density_overlay_points(
        self, fit: Fit, total_mass: float
    ) -> list[tuple[float, float]]:
        """Return (x, y) points of the density of `fit`, with x in bins and y in mass per bin."""
        log = self.question.log
        bin_edges = to_analysis_scale(
            self.question.kind_definition.get_bin_edges(self.question), log
        )
        widths = np.diff(bin_edges)[:, None]
        values = from_analysis_scale(bin_edges[:-1, None] + widths * _BIN_FRACTIONS, log)
        masses = total_mass * widths * fit.pdf(values) * (values if log else 1)
        x = np.arange(len(widths))[:, None] + _BIN_FRACTIONS
        return list(zip(x.ravel().round(3).tolist(), masses.ravel().round(5).tolist(), strict=True))
