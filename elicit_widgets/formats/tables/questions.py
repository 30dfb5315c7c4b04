"""Collects question definitions from table cells."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.import_choices import format_keyword
from elicit_widgets.formats.merge import matching
from elicit_widgets.formats.merge.file_groups import GROUP_FIELDS, parse_groups
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import parse_id_cell, parse_number_cell
from elicit_widgets.formats.tables.kinds import (
    CODECS,
    get_columns_by_field,
    get_fields_by_column_name,
)
from elicit_widgets.formats.tables.kinds.base import TableAnswer, TableCodec
from elicit_widgets.formats.workbook_metadata import WorkbookMetadata, validate_study_id
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.kinds import DEFAULT_KIND, KINDS
from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.study.legacy import exports as legacy_exports
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.lineage import VersionMatch, find_newest_preferred_version
from elicit_widgets.study.state.state import StudyState

_UNRESOLVED_TEXTS = {
    "unresolved", "not resolved", "pending", "open", "ongoing", "tbd", "tbc", "?", "unknown",
    "void", "voided", "annulled", "ambiguous", "cancelled", "canceled",
}  # fmt: skip
_OUTCOME_OPTIONS = {
    "": "Choose…",
    "unresolved": "It is not resolved",
    "yes": "It happened",
    "no": "It did not happen",
}


def parse_question_field(field: str, cell: Cell, parse_number: NumberParser) -> Any:
    """Parse `cell` as a value of the question or group column `field`."""
    if columns := get_fields_by_column_name().get(field):
        return columns.parse_cell(cell, parse_number)
    if field == "grid_wording":
        return cell_to_text(cell)
    is_id = field in GROUP_FIELDS and field != "group_total"
    return (parse_id_cell if is_id else parse_number_cell)(cell, parse_number)


def build_question(question_id: str, fields: dict[str, Any]) -> Question:
    """Build a question from the parsed `fields`, which are keyed by column name."""
    question_columns = get_fields_by_column_name()
    keywords: dict[str, Any] = {}
    for name, value in fields.items():
        field, names, _ = question_columns[name]
        keywords[field] = tuple(map(fields.get, names)) if len(names) > 1 else value
    return Question(question_id, **keywords)


def _get_values_by_column(question: Question, field_names: Iterable[str]) -> dict[str, Any]:
    """Return the values of the `field_names` of `question`, by column name."""
    field_columns, values = get_columns_by_field(), question.field_values
    return {
        column: value
        for name in field_names
        for column, value in field_columns[name].split_value_by_column(values[name]).items()
    }


def _list_implied_kinds(fields: dict[str, Any]) -> list[QuestionKind]:
    """Return the kinds whose implying field is set in `fields`, which are keyed by column name."""
    field_columns = get_columns_by_field()
    return [
        kind
        for kind in KINDS.values()
        if kind.implied_by and fields.get(field_columns[kind.implied_by].names[0])
    ]


def parse_truth(
    question_id: str, fields: dict[str, Any], cell: Cell, parse_number: NumberParser
) -> Any:
    """Parse `cell` as the truth of the question that `fields` define.

    Non-numeric text is returned unchanged, for the question's kind to validate.
    """
    question = build_question(question_id, fields | {"truth": None})
    return CODECS[question.kind].parse_truth(cell, question, parse_number)


def build_question_from_cells(
    base: Question | None,
    question_id: str,
    cells: Mapping[str, str],
    labels: Mapping[str, str],
    kind: str,
    parse_number: NumberParser,
) -> Question:
    """Return `base`, or a new question of `kind`, with the fields in `cells` replaced.

    An empty cell clears its field. `labels` names each column in error messages.
    """
    fields: dict[str, Any] = (
        _get_values_by_column(base, get_columns_by_field()) if base else {"question_kind": kind}
    )
    for column, text in cells.items():
        fields.pop(column, None)
        if text and column != "truth":
            with _prefix_errors(labels[column]):
                fields[column] = parse_question_field(column, text, parse_number)
    if cells.get("truth"):
        # validate first, so that other errors are not attributed to the truth
        build_question(question_id, fields)
        with _prefix_errors(labels["truth"]):
            fields["truth"] = parse_truth(question_id, fields, cells["truth"], parse_number)
    return build_question(question_id, fields)


@contextmanager
def _prefix_errors(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error.message}") from error


def _get_fields_from_study(
    existing: Question, fields: dict[str, Any], codec: TableCodec
) -> dict[str, Any]:
    """Return the fields of the `existing` question that `codec` needs to parse its answers."""
    defaults: dict[str, Any] = {}
    if fields.get("question_kind", existing.kind) == existing.kind:
        defaults = _get_values_by_column(existing, existing.kind_definition.defining_fields)
    kinds = [existing.kind_definition, *_list_implied_kinds(fields), KINDS[codec.kind]]
    if codec.accepts_question(existing) or not any(kind.requires_implying_field for kind in kinds):
        defaults["question_kind"] = existing.kind
    if existing.is_fraction:
        defaults["upper_bound"] = existing.bounds[1]
    return defaults


def _find_exported_version(
    state: StudyState, question_id: str, fields: dict[str, Any], metadata: WorkbookMetadata
) -> VersionMatch | None:
    if metadata.fingerprints is None or metadata.revision is None:
        return legacy_exports.find_question_version_by_text(
            state, question_id, fields.get("text", "")
        )
    fingerprint = metadata.fingerprints.get(question_id, "")
    return matching.find_version_by_fingerprint(state, question_id, fingerprint, metadata.revision)


class QuestionCollector:
    """Accumulates the fields of each question across tables, and then builds the questions."""

    def __init__(self, batch: ImportBatch) -> None:
        self._batch = batch
        self._fields: dict[str, dict[str, Any]] = {}
        self._locations: dict[str, str] = {}
        # the matching questions of the target study
        self.existing_questions: dict[str, Question] = {}
        self.unresolved_ids: list[str] = []
        self._heading_units: dict[str, str] = {}
        # the codec that matches a question's answers, with those answers
        self._answers: dict[str, tuple[TableCodec, list[TableAnswer]]] = {}
        # each cell's parser and location
        self._truths: dict[str, dict[Cell, tuple[NumberParser, str]]] = {}

    def register_question(self, question_id: str, location: str, unit: str = "") -> None:
        """Register `question_id`. `unit` comes from the heading of one of its answer columns."""
        if unit:
            self._heading_units[question_id] = unit
        self._fields.setdefault(question_id, {})
        self._locations.setdefault(question_id, location)

    def add_answer(self, question_id: str, codec: TableCodec, answer: TableAnswer) -> None:
        """Record an `answer` that `codec` matches, from which it infers the question's fields."""
        first_codec, answers = self._answers.setdefault(question_id, (codec, []))
        if codec is first_codec and answer.parts:
            answers.append(answer)

    def add_field_cell(
        self, question_id: str, field: str, cell: Cell, parse_number: NumberParser, location: str
    ) -> None:
        if field == "truth" and cell != "":  # parsed later, since it depends on the outcomes
            self._truths.setdefault(question_id, {}).setdefault(cell, (parse_number, location))
        elif cell != "":
            self._set_field(question_id, field, parse_question_field(field, cell, parse_number))

    def _set_field(self, question_id: str, field: str, value: Any) -> None:
        """Set `field` to `value`. Raise `InputError` if an earlier row has a different value."""
        if value is None:
            return
        previous = self._fields[question_id].setdefault(field, value)
        if previous != value and str(previous).split() != str(value).split():
            raise InputError(
                f"Question {question_id!r} has the {field} {value!r} here, but {previous!r} above."
            )

    def _resolve_outcome(self, question_id: str, fields: dict[str, Any], cell: Cell) -> Cell:
        """Return the truth `cell`, or "" if it marks the question as unresolved.

        Raises:
            InputError: If it is a code such as -1 for an event, and the user has not explained it.
        """
        text, options = cell_to_text(cell), self._batch.options
        outcomes = fields.get("event_outcomes") or ()
        if text.casefold() in _UNRESOLVED_TEXTS and text.casefold() not in map(
            str.casefold, outcomes
        ):
            self.unresolved_ids.append(question_id)
            return ""
        question = build_question(question_id, fields | {"truth": None})
        if not CODECS[question.kind].is_coded_truth(cell, question):
            return cell
        message = f"What does the outcome {text[:40]!r} of {question_id!r} mean?"
        override = options.consume_keyword("outcomes", text)
        if not (
            meaning := options.prompt_selection(
                "outcome", (text,), message, _OUTCOME_OPTIONS, "required", override
            )
        ):
            raise InputError(
                f"{message} An event's outcome is yes or no.",
                f'Say {format_keyword("outcomes", {text: "unresolved"})}, or "yes" or "no".',
            )
        validate_choice(f"The outcome {text!r}", meaning, list(_OUTCOME_OPTIONS)[1:])
        return self._resolve_outcome(question_id, fields, meaning)

    def _parse_and_store_truth(self, question_id: str, fields: dict[str, Any]) -> Any:
        for cell, (parse_number, location) in self._truths.get(question_id, {}).items():
            with self._batch.collect_errors(location):
                cell = self._resolve_outcome(question_id, fields, cell)
                self._set_field(
                    question_id, "truth", parse_truth(question_id, fields, cell, parse_number)
                )
        return self._fields[question_id].get("truth")

    def _match_question_version(
        self, state: StudyState, question_id: str, metadata: WorkbookMetadata | None
    ) -> VersionMatch | None:
        """Return the version of a study question that `question_id` refers to, or None.

        For an expert workbook, the match is also stored in the batch's `versions`.
        """
        batch, fields = self._batch, self._fields[question_id]
        if metadata and batch.versions is not None:
            if match := _find_exported_version(state, question_id, fields, metadata):
                batch.versions[question_id] = match
            return match
        return find_newest_preferred_version(
            state.find_question_versions(
                matching.resolve_question_id(
                    state, question_id, fields.get("text", ""), batch.options
                )
            ),
            lambda version: any(
                getattr(version.question, kind.implied_by)
                == fields.get(get_columns_by_field()[kind.implied_by].names[0])
                for kind in KINDS.values()
                if kind.requires_implying_field
            ),
            lambda version: version.question.unit == fields.get("unit"),
        )

    def add_questions_to_batch(self, metadata: WorkbookMetadata | None, file_name: str) -> None:
        """Add the collected questions and groups to the batch.

        `metadata` is set for an expert workbook, whose questions are versions of the study's.
        """
        batch, state = self._batch, self._batch.target
        if metadata and state and state.questions:
            if metadata.study_id:
                validate_study_id(state, metadata.study_id, file_name)
            batch.versions = {}
            batch.sent_revision = metadata.revision or legacy_exports.find_last_legacy_revision(
                state
            )
        group_cells = {
            question_id: {field: fields.pop(field) for field in GROUP_FIELDS if field in fields}
            for question_id, fields in self._fields.items()
        }
        with batch.collect_errors(file_name):
            batch.groups += parse_groups(group_cells)
        for question_id, fields in self._fields.items():
            with batch.collect_errors(self._locations[question_id]):
                self._complete_fields(question_id, fields, metadata)
                # validate first, so that other errors are not attributed to the truth
                build_question(question_id, fields)
                fields["truth"] = self._parse_and_store_truth(question_id, fields)
                batch.questions[question_id] = build_question(question_id, fields)

    def _complete_fields(
        self, question_id: str, fields: dict[str, Any], metadata: WorkbookMetadata | None
    ) -> None:
        """Add to `fields` what the answers, the headings and the study's question supply."""
        codec, answers = self._answers.get(question_id, (CODECS[DEFAULT_KIND], []))
        state, unit = self._batch.target, self._heading_units.get(question_id, "")
        fields |= (codec.derive_fields(answers) if answers else {}) | fields
        if state and (match := self._match_question_version(state, question_id, metadata)):
            existing = self.existing_questions[question_id] = match[1].question
            if question_id not in (existing.id, existing.text, existing.title):
                unit = unit or matching.extract_heading_unit(question_id)
            unit = existing.unit and unit
            fields |= _get_fields_from_study(existing, fields, codec) | fields
        if unit:
            fields.setdefault("unit", unit)
        # A kind that no answer can imply takes precedence if its field is set.
        if codec.implies_kind and (
            answers or all(CODECS[kind.name].implies_kind for kind in _list_implied_kinds(fields))
        ):
            fields.setdefault("question_kind", codec.kind)
        if answers:
            self._batch.notes += codec.fill_missing_fields(question_id, fields, answers)
