"""The base class of the table codecs whose answers have one cell per bin."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.bins import list_shared_edges, parse_bin
from elicit_widgets.formats.tables.kinds.base import AnswerPart, TableAnswer, TableCodec
from elicit_widgets.formats.tables.kinds.intervals import CUTS_COLUMN, list_stated_bins
from elicit_widgets.formatting import round_significant
from elicit_widgets.study.question import Question


class BinnedCodec(TableCodec):
    """Takes a question's cuts and bounds from the labels of its answers' bins."""

    field_columns = (CUTS_COLUMN,)
    label_column = "bin"
    implies_kind = True

    def derive_fields(self, answers: Sequence[TableAnswer]) -> dict[str, Any]:
        if len(bins := list_stated_bins(answers)) < 2:
            raise InputError("An answer needs two bins or more. Write one as (0, 10], <1 or >=3.")
        low, *cuts, high = list_shared_edges(bins)
        bounds = {"lower_bound": low, "upper_bound": high}
        return {"cuts": tuple(cuts)} | {
            name: edge for name, edge in bounds.items() if isfinite(edge)
        }


def order_parts_by_bin(answer: TableAnswer, question: Question) -> list[AnswerPart | None]:
    """Return the part of `answer` for each bin of `question`, or None for a bin that it omits."""
    cuts = [round_significant(cut, 15) for cut in question.cuts]  # labels have 15 digits
    ordered: list[AnswerPart | None] = [None] * (len(cuts) + 1)
    for part in answer.parts.values():
        low, high = parse_bin(part.label, answer.context.parse_number)
        index = cuts.index(low) + 1 if low in cuts else 0
        if high > [*cuts, inf][index]:
            raise InputError(f"{part.label!r} is not one of the bins of {question.id!r}.")
        if ordered[index]:
            raise InputError(f"The bin {part.label!r} is given twice.")
        ordered[index] = part
    return ordered
