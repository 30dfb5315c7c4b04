"""Code shared by all readers: file size limits, and the batch that collects records and errors."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

lazy from bs4.dammit import UnicodeDammit

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.merge.file_groups import add_missing_groups_and_derived, add_questions
from elicit_widgets.formats.study_attributes import StudyAttributes
from elicit_widgets.formats.tables.cells import Cell, cell_to_text, is_failed_formula
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formatting import format_list
from elicit_widgets.number_parsing import NumberParser, parse_number_candidates
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.import_history import AmbiguousTimestamp, ImportedAnswer
from elicit_widgets.study.state.lineage import VersionMatch
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import (
    DEFAULT_LEVELS,
    parse_id,
    parse_levels,
    remove_case_accents_and_spaces,
)

MAX_FILE_BYTES = 100_000_000
MAX_ROWS = 500_000
MAX_CELLS = 1_000_000  # experts × questions
_ENCODINGS = {
    "": "Western European (Windows)",
    "macintosh": "Western European (Mac)",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "cp932": "Japanese (Shift-JIS)",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp949": "Korean",
}


def decode_file(path: Path, encoding: str) -> str:
    """Return the text of `path`, decoded strictly as `encoding`, without a byte-order mark."""
    data = read_bytes(path)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not valid {encoding} text: {error}.",
            "Name the encoding that it was saved in.",
        ) from error


def read_bytes(path: Path) -> bytes:
    """Return the contents of `path`. Raise `InputError` if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def format_errors(errors: list[str], max_count: int) -> str:
    """Join the first `max_count` of `errors`, one per line, and count the rest."""
    overflow = [f"And {len(errors) - max_count:,} more."] if len(errors) > max_count else []
    return "\n".join(errors[:max_count] + overflow)


def raise_import_errors(errors: list[str], advice: str = "") -> NoReturn:
    """Raise one `InputError` that lists `errors`, followed by `advice`."""
    raise InputError(format_errors(errors, 200), advice)


def validate_row_count(row_count: int, file_name: str) -> None:
    if row_count > MAX_ROWS:
        raise InputError(f"{file_name} is over the limit of {MAX_ROWS:,} rows.")


class ImportRecord(NamedTuple):
    """An imported answer, in the file's ids and units, with its provenance.

    Attributes:
        answer: The answer. Its round is 0 if the file specifies none.
        location: The file and row, for error messages.
        source: An identifier shared by earlier and later copies of the file.
        timestamp: The time of the answer or of the file, if known.
        is_answer_time: Whether `timestamp` is the time of this answer, not just of the file.
        has_rationale: Whether the file has a rationale field.
        is_complete: Whether an empty rationale is intentional, not just omitted.
        withdraws: Whether an empty value is an intentional withdrawal.
        was_sent: Whether it is from an expert workbook, where clearing an answer withdraws it.
        unaided_answer: For an adopted answer, the expert's answer before the correction.
        prefilled: The value that the workbook contained when it was sent.
    """

    answer: Answer
    location: str
    source: str
    timestamp: AmbiguousTimestamp | None = None
    is_answer_time: bool = False
    has_rationale: bool = True
    is_complete: bool = False
    withdraws: bool = False
    was_sent: bool = False
    unaided_answer: Answer | None = None
    prefilled: ImportedAnswer | None = None

    def is_before(self, other: ImportRecord) -> bool:
        """Return whether this record is certainly older than `other`. Both need a timestamp."""
        return bool(
            self.timestamp
            and other.timestamp
            and self.timestamp.is_certainly_before(other.timestamp)
        )

    def to_history_entry(self, is_applied: bool) -> ImportedAnswer:
        """Return the import history entry. `is_applied` is whether the study took this value."""
        answer = self.answer
        rationale = answer.rationale if self.has_rationale else None
        return ImportedAnswer(
            self.source,
            answer.round,
            answer.value,
            answer.draft,
            rationale,
            self.timestamp,
            is_applied,
        )


class ImportBatch:
    """The parsed contents of imported files.

    Readers fill it row by row. It then becomes a new study or is merged into an existing one.

    Attributes:
        target: The state of the study that the batch will be merged into, if any.
        round: The default round for answers that specify none.
        versions: For an exported questionnaire or workbook, the version of each of its questions.
        sent_revision: For a file exported for a named expert, the study's revision at export.
        numbered_respondents: The (file, timestamp) pairs of each respondent who is identified only
            by a form's row number.
        tables: How each table was mapped, and what became of each of its rows.
        study: For a study file, its full state.
        study_attributes: For a table, the settings and exclusions in its study columns.
        weights: The pooling method of the program that wrote the file, which a new study keeps.
    """

    def __init__(
        self, options: ImportOptions, target: StudyState | None = None, round: int | None = None
    ) -> None:
        self.options, self.target = options, target
        self.round = target.validate_round_or_get_latest(round) if target else 1
        self.has_explicit_round = round is not None
        self.numbered_respondents: dict[str, set[tuple[str, AmbiguousTimestamp | None]]] = {}
        self.name, self.is_table = "", False
        self.paths: list[Path] = []
        self.tables: list[TableReport] = []
        self.versions: dict[str, VersionMatch] | None = None
        self.sent_revision: int | None = None
        self.study: StudyState | None = None
        self.levels: tuple[float, ...] | None = None
        self.weights: str | None = None
        self.study_attributes = StudyAttributes()
        self.questions: dict[str, Question] = {}
        self.groups: list[QuestionGroup] = []
        self.derived: list[DerivedQuantity] = []
        self.experts: dict[str, None] = {}
        self.records: list[ImportRecord] = []
        self._latest_records: dict[tuple[str, str, int], ImportRecord] = {}
        self.consents: dict[str, str] = {}
        self.notes: list[str] = []
        self.errors: list[str] = []

    def read_and_decode_file(self, path: Path) -> str:
        """Return the text of `path`, decoded with the configured encoding or a detected one.

        If the detected encoding is not Unicode, register an import prompt for it.
        """
        if self.options.encoding:
            return decode_file(path, self.options.encoding)
        data = read_bytes(path) or b"\n"
        # The key is the first line's ASCII letters, which are the same in any encoding or re-
        # export.
        prompt_key = (re.sub(rb"[^A-Za-z]", b"", data[:2000].splitlines()[0])[:100].decode(),)
        legacy_encoding = self.options.get_selection("encoding", prompt_key) or "windows-1252"
        # Try a byte-order mark, then these in order. Statistical detectors corrupt some valid
        # UTF-8.

        decoded = UnicodeDammit(data, user_encodings=["utf-8", legacy_encoding])
        text, detected_encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
        if not detected_encoding.startswith("utf"):
            message = f"Which language's letters are in {path.name}?"
            if selected := self.options.prompt_selection(
                "encoding", prompt_key, message, _ENCODINGS
            ):
                return decode_file(path, selected)
            non_ascii_samples = dict.fromkeys(re.findall(r"\w*[^\x00-\x7f]+\w*", text[:20_000]))
            self.notes.append(
                f"{path.name} was read as {detected_encoding}, which gives "
                f"{format_list(non_ascii_samples, 4)}. If that is "
                "garbled, name its encoding."
            )
        return text

    def create_number_parser(
        self, cells: Iterable[Cell], header_hash: str, sheet_name: str, uses_semicolons: bool
    ) -> NumberParser:
        """Return a parser for `cells` that prompts for the decimal separator if it is ambiguous."""
        examples: list[str] = []

        def prompt_separator(cell: str) -> str:
            examples.append(cell)
            candidates = parse_number_candidates(examples[0])
            options = {"": "Choose…"} | {
                separator: cell_to_text(candidates[separator]) for separator in ".,"
            }
            message = f"What is {examples[0]} in {sheet_name}?"
            return self.options.prompt_selection(
                "decimal", (header_hash,), message, options, "required"
            )

        return NumberParser(cells, self.options.decimal, uses_semicolons, prompt_separator)

    @contextmanager
    def collect_errors(self, location: str) -> Iterator[None]:
        """Record an `InputError` from the block under `location`, so that reading can continue."""
        try:
            yield
        except InputError as error:
            self.errors.append(f"{location}: {self.options.format_error_for_interface(error)}")

    def set_levels(self, levels: Sequence[float]) -> None:
        """Set the percentile levels. Raise `InputError` if they differ from those already set."""
        parsed_levels = parse_levels(levels)
        if self.levels not in (None, parsed_levels):
            raise InputError(f"The levels {parsed_levels} differ from the earlier {self.levels}.")
        is_asymmetric = any(
            abs(low + high - 1) > 1e-9
            for low, high in zip(parsed_levels, parsed_levels[::-1], strict=True)
        )
        if is_asymmetric and self.levels is None:
            self.notes.append(
                f"The levels were read as {parsed_levels}. Check that each is a percentile."
            )
        self.levels = parsed_levels

    def build_answer(self, expert_id: str, question_id: str, value: Any, **details: Any) -> Answer:
        """Validate `value` and return an `Answer`: a skip if empty, or a draft if partial."""
        if expert_id == "":
            raise InputError("It has an answer, but not the id of an expert.")
        if failed_id := next(filter(is_failed_formula, (expert_id, question_id)), None):
            raise InputError(f"An id is {failed_id!r}. Repair its formula, or type the id.")
        expert_id, question = parse_id(expert_id, "an expert"), self.questions[question_id]
        kind_definition = question.kind_definition
        if value is not None:
            value = kind_definition.parse_answer_value(
                value, question, self.levels or DEFAULT_LEVELS
            )
        if kind_definition.is_answer_empty(value) and not details.get("draft"):
            value = None
        elif value is not None and kind_definition.is_answer_incomplete(value):
            details["draft"] = True
        details |= kind_definition.get_presentation_fields(question, details.pop("layout", ""))
        details.setdefault("round", 0)
        details.setdefault("source", self.name)
        return Answer(expert_id, question.id, value, kind=question.kind, **details)

    def add_answer(self, expert_id: str, question_id: str, value: Any) -> None:
        """Add a record for `value`, from a format that has no rationales, rounds or timestamps."""
        answer = self.build_answer(expert_id, question_id, value)
        self.add_record(ImportRecord(answer, self.name, self.name, has_rationale=False))

    def get_previous_record(self, answer: Answer) -> ImportRecord | None:
        """Return the latest record with the same expert, question and round as `answer`."""
        return self._latest_records.get((answer.expert, answer.question, answer.round))

    def add_record(self, record: ImportRecord) -> None:
        """Append `record`, unless it predates the previous answer or is an accidental blank."""
        answer, previous = record.answer, self.get_previous_record(record.answer)
        self.experts[answer.expert] = None
        if previous and answer.value is None and not record.withdraws:
            return  # a blank in a resubmission does not withdraw the answer
        if previous and previous.answer.value is not None and record.is_before(previous):
            return
        self._latest_records[answer.expert, answer.question, answer.round] = record
        self.records.append(record)

    def _attach_unaided_answer(self, record: ImportRecord) -> ImportRecord:
        """Return `record`, with any answer that the table says its adopted answer replaced."""
        answer = record.answer
        if not answer.adopted or record.unaided_answer:
            return record
        key = answer.expert, answer.question, answer.round
        return record._replace(unaided_answer=self.study_attributes.unaided_answers.get(key))

    def list_final_records(self) -> list[ImportRecord]:
        """Return the last answer, and any later draft, for each expert, question and round."""
        records_by_key: dict[tuple[str, str, int], list[ImportRecord]] = {}
        for record in map(self._attach_unaided_answer, self.records):
            answer = record.answer
            records = records_by_key.setdefault((answer.expert, answer.question, answer.round), [])
            records[:] = [
                previous for previous in records if answer.draft and not previous.answer.draft
            ] + [record]
        final_records = [record for records in records_by_key.values() for record in records]
        return sorted(final_records, key=lambda record: record.answer.round or self.round)

    def discard_with_error(self, error: InputError) -> None:
        """Record `error` and discard the contents, since a partly readable file is not imported."""
        self.errors += self.options.format_error_for_interface(error).splitlines()
        self.questions, self.records, self.consents, self.notes = {}, [], {}, []
        self.groups, self.derived, self.versions, self.study = [], [], None, None
        for table in self.tables:
            table.leave_out_table("the file cannot be read yet")
        self.study_attributes = StudyAttributes()

    def list_unique_errors(self) -> list[str]:
        return list(dict.fromkeys(self.errors))

    def validate_cell_count(self, expert_count: int) -> None:
        """Raise `InputError` if `expert_count` times the question count exceeds `MAX_CELLS`."""
        if expert_count * len(self.questions) > MAX_CELLS:
            raise InputError(
                f"{expert_count:,} experts × {len(self.questions):,} questions is over the limit "
                f"of "
                f"{MAX_CELLS:,}."
            )

    def build_study(self, title: str) -> Study:
        """Return a new study called `title`. Raise `InputError` if the batch has any errors."""
        self.validate_cell_count(len(self.experts))
        if self.errors:
            raise_import_errors(self.list_unique_errors())
        if not self.questions:
            raise InputError(" ".join([f"{title} holds no questions.", *self.notes]))
        study = Study(levels=self.levels)
        with study.transaction():
            study.configure(title=title, weights=self.weights)
            add_questions(study, self.questions.values())
            if (
                structure_errors := add_missing_groups_and_derived(study, self.groups, self.derived)
            ) and self.is_table:
                raise_import_errors(structure_errors)
            self.notes += [
                f"Its questions are left ungrouped: {reason}" for reason in structure_errors
            ]
            question_ids = {question_id: question_id for question_id in self.questions}
            self.study_attributes.apply_to_new_study(study, self.experts, str, question_ids)
            for expert in self.experts:
                study.add_expert_without_validation(expert)
            for record in map(self._attach_unaided_answer, self.records):
                answer = record.answer
                if record.unaided_answer:
                    study.record_unvalidated_answer(record.unaided_answer)
                study.record_unvalidated_answer(
                    answer if answer.round else answer._replace(round=1)
                )
            study.record_imported_values(
                [
                    (*record.answer[:2], record.to_history_entry(True))
                    for record in self.records
                    if record.timestamp
                ]
            )
            for expert, text in self.consents.items():
                study.record_consent(expert, text)
            study.record_source_files_digest(study.compute_question_and_answer_digest())
        study.notes = (
            self.notes + describe_similar_ids(study.state) + study.state.describe_unscored_answers()
        )
        return study


def describe_similar_ids(state: StudyState) -> list[str]:
    """Return notes on ids that differ only in case, spacing, accents or final punctuation."""
    notes = []
    for kind, ids in (("experts", state.experts), ("questions", state.questions)):
        ids_by_spelling: dict[str, list[str]] = {}
        for identifier in ids:
            ids_by_spelling.setdefault(
                remove_case_accents_and_spaces(identifier).rstrip(".,;:?"), []
            ).append(repr(identifier))
        similar_sets = [" and ".join(group) for group in ids_by_spelling.values() if len(group) > 1]
        if similar_sets:
            notes.append(
                f"These {kind} look alike, but are kept apart: {format_list(similar_sets)}."
            )
    return notes
