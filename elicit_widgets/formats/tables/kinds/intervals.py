"""The table codec for interval questions, which have one row per range."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from math import isclose, isfinite
from typing import Any, ClassVar

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formats.tables.bins import Bin, parse_bin, split_bin_label
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import (
    QuestionFieldColumns,
    parse_lowercase_cell,
)
from elicit_widgets.formats.tables.kinds.base import AnswerCells, TableAnswer, TableCodec
from elicit_widgets.formats.tables.kinds.probabilities import parse_probability
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.intervals import (
    INTERVAL_LETTERS,
    LAYOUTS,
    IntervalQuestionKind,
)
from elicit_widgets.study.question import Question


def _parse_cuts_cell(cell: Cell, parse_number: NumberParser) -> tuple[float | None, ...]:
    text = cell_to_text(cell)
    parts = re.split(r"[;|]" if re.search("[;|]", text) else r",?\s+", text.strip("[]() "))
    if len(parts) == 1 and "," in text:
        raise InputError(f"{text!r} is ambiguous. Separate cuts with semicolons: 8.5; 9; 10.")
    return tuple(parse_number(part.strip()) for part in parts if part.strip())


CUTS_COLUMN = QuestionFieldColumns("cuts", ("cuts",), _parse_cuts_cell)


def list_stated_bins(answers: Sequence[TableAnswer]) -> list[Bin]:
    """Return the distinct bins in `answers`, without the labels that `parse_bin` rejects."""
    bins = []
    contexts = {part.label: answer.context for answer in answers for part in answer.parts.values()}
    for label, context in contexts.items():
        with suppress(InputError):  # reported later, for the answer's own rows
            bins.append(parse_bin(label, context.parse_number))
    return bins


def _parse_range_name(label: str) -> str:
    """Return the range that `label` names, normalized so that "a+b" becomes "AB"."""
    if (name := re.sub(r"[\s+∪]", "", label).upper()) not in INTERVAL_LETTERS or not name:
        raise InputError(
            f"{label[:40]!r} is not an interval. Use a run of letters, such as A or BC."
        )
    return name


def _convert_exceedances_to_ranges(exceedances: dict[float, float]) -> dict[str, float]:
    """Return each interval's probability, from the probability of exceeding each cut."""
    survival = [1.0, *(exceedances[cut] for cut in sorted(exceedances)), 0.0]
    if any(at_upper > at_lower for at_lower, at_upper in pairwise(survival)):
        raise InputError("A higher threshold has a greater chance of being passed.")
    return {
        letter: round(at_lower - at_upper, 12)
        for letter, (at_lower, at_upper) in zip(INTERVAL_LETTERS, pairwise(survival), strict=False)
    }


class IntervalCodec(TableCodec):
    """Reads and writes the probability of each range. It also reads those of thresholds."""

    kind = IntervalQuestionKind.name
    field_columns = (
        CUTS_COLUMN,
        QuestionFieldColumns("ordering", ("ordering",), parse_lowercase_cell),
        QuestionFieldColumns("layout", ("layout",), parse_lowercase_cell),
    )
    label_column = "interval"
    header_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "interval": (),
        "pages": (),
        "cuts": ("cutpoints",),
    }

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        return [
            {"interval": name, "probability": probability, "pages": answer.layout}
            for name, probability in answer.value.items()
        ]

    def matches_answer(self, answer: TableAnswer) -> bool:
        return any(
            part.label_column == self.label_column
            or (part.label_column != "outcome" and split_bin_label(part.label))
            for part in answer.parts.values()
        )

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        parts, parse_number = answer.parts.values(), answer.context.parse_number
        probabilities = [parse_probability(part.cell, part.field, parse_number) for part in parts]
        if not any(split_bin_label(part.label) for part in parts):
            names = (_parse_range_name(part.label) for part in parts)
            return dict(zip(names, probabilities, strict=True))
        if None in probabilities and set(probabilities) != {None}:
            raise InputError("Each threshold needs a probability.")
        exceedances: dict[float, float] = {}
        for part, probability in zip(parts, probabilities, strict=True):
            if probability is not None:
                low, high = parse_bin(part.label, parse_number)
                cut, exceedance = (low, probability) if isfinite(low) else (high, 1 - probability)
                if not isclose(exceedances.setdefault(cut, exceedance), exceedance, abs_tol=0.011):
                    raise InputError(f"The probabilities on each side of {cut:g} do not sum to 1.")
        if exceedances and tuple(sorted(exceedances)) != question.cuts:
            raise InputError(f"Its thresholds differ from other answers to {question.id!r}.")
        return _convert_exceedances_to_ranges(exceedances) if exceedances else None

    def parse_conditions(self, answer: TableAnswer, question: Question) -> dict[str, Any]:
        layout = cell_to_text(answer.get_cell("pages")).lower() or question.layout
        validate_choice("pages", layout, LAYOUTS)
        return {"layout": layout}

    def derive_fields(self, answers: Sequence[TableAnswer]) -> dict[str, Any]:
        cuts = {edge for edges in list_stated_bins(answers) for edge in edges if isfinite(edge)}
        return {"cuts": tuple(sorted(cuts))} if cuts else {}

    def fill_missing_fields(
        self, question_id: str, fields: dict[str, Any], answers: Sequence[TableAnswer]
    ) -> list[str]:
        if fields.get("cuts"):
            return []
        labels = {part.label for answer in answers for part in answer.parts.values()}
        last_letter = max(_parse_range_name(label)[-1] for label in {"B", *labels})
        fields["cuts"] = range(1, INTERVAL_LETTERS.index(last_letter) + 1)
        return [
            f"Question {question_id!r} has no cuts, so 1, 2, ... stand in for them. Only the "
            "wording of its ranges depends on that."
        ]
