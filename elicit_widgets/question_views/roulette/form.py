"""The answer form for roulette questions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from elicit_widgets.formatting import (
    format_count,
    format_percent,
    format_percentiles,
    format_quantity,
)
from elicit_widgets.question_views.binned_form import BinnedForm
from elicit_widgets.study.kinds.binned import list_edges_between_limits
from elicit_widgets.study.kinds.roulette import MAX_CHIPS
from elicit_widgets.study.question import Question

_MIN_BIN_WIDTH = 0.07  # as a fraction of the board, so that a finger can select the bin


def list_bin_labels(question: Question) -> list[str]:
    """Return a label for each bin of `question`, such as "1 m to 2 m"."""
    edges = [format_quantity(edge, question.unit) for edge in list_edges_between_limits(question)]
    return [f"{low} to {high}" for low, high in pairwise(edges)]


class RouletteForm(BinnedForm):
    """The form in which an expert allocates chips to bins."""

    answer_label = "From your chips"

    def build_control_spec(self) -> dict[str, Any]:
        widths = self._compute_bin_widths()
        drawn_widths = widths.clip(min(_MIN_BIN_WIDTH, 1 / len(widths)))
        caption_parts = [
            self.question.unit,
            "(log scale)" if self.question.log else "",
            "" if np.allclose(widths, drawn_widths) else "(the narrowest ranges are drawn wider)",
        ]
        return {
            "kind": "roulette",
            "edges": format_percentiles(list_edges_between_limits(self.question)),
            "edgePositions": [0, *(drawn_widths.cumsum() / drawn_widths.sum()).tolist()],
            "bins": self._list_bin_labels(),
            "axisCaption": " ".join(filter(None, caption_parts)),
            "most": MAX_CHIPS,
        }

    def _list_bin_labels(self) -> list[str]:
        return list_bin_labels(self.question)

    def _format_mass(self, masses: Sequence[float], bin_index: int) -> str:
        chip_count, total = int(masses[bin_index]), int(sum(masses))
        return (
            f"{chip_count} of {format_count(total, 'chip')} ({format_percent(chip_count / total)})"
        )
