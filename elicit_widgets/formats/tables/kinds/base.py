"""The interface that reads and writes the table cells of one question kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import Cell
from elicit_widgets.formats.tables.columns import (
    FieldKey,
    QuestionFieldColumns,
)
from elicit_widgets.number_parsing import NumberParser, is_missing_value
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.question import Question

AnswerCells = dict[FieldKey, Any]


@dataclass
class TableParsingContext:
    """The state that the codecs share while they parse one table.

    Attributes:
        prompt_swap: Returns whether to sort percentiles that were filled in from low to high,
            under headings in another order.
        existing_questions: The target study's questions, which supply units.
        percent_question_ids: The questions that were answered with "%" although it is not their
            unit.
    """

    parse_number: NumberParser
    prompt_swap: Callable[[str], bool]
    existing_questions: dict[str, Question] = field(default_factory=dict)
    percent_question_ids: dict[str, None] = field(default_factory=dict)


class AnswerPart(NamedTuple):
    """The cell for one bin, range or outcome of an answer.

    Attributes:
        label_column: The standard name of the column that has `label`, or "level" if not known.
        field: The standard name of the column that has `cell`.
    """

    label: str
    label_column: str
    field: FieldKey
    cell: Cell


@dataclass(slots=True)
class TableAnswer:
    """The cells of one answer, from any number of rows.

    Attributes:
        levels: The percentile levels that the table has for this question, in its order.
        cells: The cells by percentile level or standard column name.
        parts: The cells that have a label instead, by normalized label.
    """

    expert: str
    context: TableParsingContext
    levels: Sequence[float] = ()
    cells: dict[FieldKey, Cell] = field(default_factory=dict)
    parts: dict[FieldKey, AnswerPart] = field(default_factory=dict)

    def get_cell(self, key: FieldKey) -> Cell:
        return self.cells.get(key, "")


class TableCodec(ABC):
    """Converts the questions and answers of one kind to and from table cells.

    A codec is stateless, and `CODECS` holds its only instance.

    Attributes:
        kind: The kind's key in `study.kinds.KINDS`.
        field_columns: The columns of each field of the kind's spec, in the spec's order.
        value_columns: The named columns that hold an answer's value.
        label_column: The column that names a row's part of an answer that has several rows.
        header_aliases: The headers to recognize besides `field_columns`, and the aliases of any
            header in order of preference.
        implies_kind: Whether an answer that this codec matches selects the kind of a new question.
    """

    kind: ClassVar[str]
    field_columns: ClassVar[tuple[QuestionFieldColumns, ...]] = ()
    value_columns: ClassVar[tuple[str, ...]] = ()
    label_column: ClassVar[str] = ""
    header_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    implies_kind: ClassVar[bool] = False

    @abstractmethod
    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        """Return the value of `answer` as rows of a long table, keyed by column name or level."""

    def matches_answer(self, answer: TableAnswer) -> bool:
        """Return whether `answer` has cells in this codec's columns."""
        return any(answer.get_cell(column) != "" for column in self.value_columns)

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        """Return the value of `answer`, for the kind to validate, or None if it is empty.

        Every codec that can match an answer needs this.
        """
        raise NotImplementedError

    def parse_conditions(self, answer: TableAnswer, question: Question) -> dict[str, Any]:
        """Return the `Answer` fields in `answer` that record how `question` was presented."""
        return {}

    def derive_fields(self, answers: Sequence[TableAnswer]) -> dict[str, Any]:
        """Return the question fields, by column name, that the labels in `answers` state."""
        return {}

    def fill_missing_fields(
        self, question_id: str, fields: dict[str, Any], answers: Sequence[TableAnswer]
    ) -> list[str]:
        """Add to `fields` what `answers` need, if neither the file nor the study supplies it.

        Returns:
            Notes for the user about any value that is a placeholder.
        """
        return []

    def parse_truth(self, cell: Cell, question: Question, parse_number: NumberParser) -> Any:
        """Return the truth in `cell`, for the kind to validate, or None if it is empty."""
        return None if is_missing_value(cell) else parse_number(cell, fraction=question.is_fraction)

    def is_coded_truth(self, cell: Cell, question: Question) -> bool:
        """Return whether `cell` should be yes or no, but is a code that the user must explain."""
        return False

    def format_truth(self, question: Question) -> Any:
        """Return the cell for the truth of `question`, which must not be None."""
        return question.truth

    def accepts_question(self, question: Question) -> bool:
        """Return whether an answer in this codec's columns can belong to `question`."""
        return question.kind == self.kind

    def validate_question(self, question: Question) -> None:
        """Raise `InputError` unless this codec accepts `question`."""
        if not self.accepts_question(question):
            raise InputError(
                f"Question {question.id!r} is of the kind {question.kind!r}, not {self.kind!r}."
            )


def strip_unit(cell: Cell, unit: str) -> Cell:
    """Strip `unit` from a `cell` such as "3 m". It needs the space, as "3m" may be 3 million."""
    return cell.removesuffix(f" {unit}") if isinstance(cell, str) and cell.endswith(unit) else cell
