"""The answer form for histogram questions."""

from collections.abc import Sequence
from typing import Any

from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.formatting import format_exact_percent, format_number
from elicit_widgets.question_views.binned_form import BinnedForm
from elicit_widgets.question_views.histogram.bins import describe_used_open_bins, list_bin_labels
from elicit_widgets.study.kinds.event import SUM_TOLERANCE


class HistogramForm(BinnedForm):
    """The form in which an expert enters a percentage for each bin."""

    answer_label = "From your percentages"

    def build_control_spec(self) -> dict[str, Any]:
        question = self.question
        edges = question.kind_definition.get_bin_edges(question)
        edge_labels = [format_number(edge, 15) for edge in edges]
        open_indices = question.kind_definition.list_open_bin_indices(question)
        for index in open_indices:
            edge_labels[-1 if index else 0] = ""
        return {
            "kind": "histogram",
            "bins": list_bin_labels(question),
            "edgeLabels": edge_labels,
            "edgePositions": [0, *self._compute_bin_widths().cumsum().tolist()],
            "openBinIndices": open_indices,
            "unit": question.unit,
            "log": question.log,
            "sumTolerance": SUM_TOLERANCE,
        }

    def _list_bin_labels(self) -> list[str]:
        return list_bin_labels(self.question)

    def _format_mass(self, masses: Sequence[float], bin_index: int) -> str:
        return format_exact_percent(masses[bin_index])

    def _list_method_sentences(self, masses: Sequence[float], fit: Fit | None) -> list[str]:
        return [
            *super()._list_method_sentences(masses, fit),
            *describe_used_open_bins(self.question, [masses]),
        ]
