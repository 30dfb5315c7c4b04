"""Validates the answers and questions of one mapped table, and adds them to an import batch."""

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch, ImportRecord
from elicit_widgets.formats.merge import matching
from elicit_widgets.formats.merge.three_way import is_same_answer
from elicit_widgets.formats.tables import resubmissions
from elicit_widgets.formats.tables.cells import UNCALCULATED, cell_to_text
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.grouping import AnswerGrouper, AnswerKey, GroupedAnswer
from elicit_widgets.formats.tables.headers import list_question_column_names
from elicit_widgets.formats.tables.kinds import find_codec
from elicit_widgets.formats.tables.kinds.base import TableCodec, TableParsingContext
from elicit_widgets.formats.tables.mapping import LIMIT_FIELDS
from elicit_widgets.formats.tables.questions import QuestionCollector
from elicit_widgets.formats.tables.report import RowOutcome, TableReport, get_record_key
from elicit_widgets.formats.tables.respondents import is_placeholder_name, validate_expert_name
from elicit_widgets.formats.tables.study_columns import STUDY_COLUMNS, read_study_cell
from elicit_widgets.formats.tables.table_file import TableFile
from elicit_widgets.formatting import format_list
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.import_history import ImportedAnswer
from elicit_widgets.study.values import DEFAULT_LEVELS, parse_id

_NUMERIC_ATTRIBUTES = ("truth", "lower_bound", "upper_bound", "group_total")
_SWAP_OPTIONS = {"": "No: report them as faulty", "swap": "Yes: put them in order"}


class MappedTableValidator:
    """Turns one mapped table's grouped values into questions and import records."""

    def __init__(
        self,
        batch: ImportBatch,
        workbook: TableFile,
        report: TableReport,
        latest_rows: dict[tuple[AnswerKey, FieldKey], resubmissions.SourceRow],
    ) -> None:
        self._batch, self._workbook, self._report = batch, workbook, report
        self._table, self._mapping = table, mapping = report.table, report.mapping
        indices = [
            *mapping.find_columns("value"),
            *mapping.find_columns("attribute", *_NUMERIC_ATTRIBUTES),
        ]
        cells = (cell for index in indices for cell in table.columns[index].cells)
        parse_number = batch.create_number_parser(
            cells, table.key, table.name, table.sheet.uses_semicolons
        )
        self._context = TableParsingContext(parse_number, self._prompt_swap)
        self._grouper = AnswerGrouper(batch, workbook, report, self._context, latest_rows)
        self._groups, self._truths = self._grouper.group_answers()
        pairs = {(group.answer.expert, group.question_id) for group in self._groups}
        resubmissions.validate_constant_columns(report, batch, pairs)
        self._is_form = mapping.is_form
        self._codecs = [find_codec(group.answer) for group in self._groups]
        self._attributes = [
            (mapping.columns[index], table.columns[index])
            for index in mapping.find_columns("attribute")
        ]
        self._rationales = [
            (mapping.columns[index].name, table.columns[index].cells)
            for index in mapping.find_columns("rationale")
        ]
        self._records: list[tuple[ImportRecord, list[int]]] = []
        for row_number in table.overlong_rows:
            reason = (
                "It has more cells than the header. A comma inside a cell needs quotes around the "
                "cell."
            )
            batch.errors.append(f"{table.name}, row {row_number}: {reason}")
            report.record_outcome([row_number], "faulty", reason)

    @property
    def has_answers(self) -> bool:
        return bool(self._mapping.find_columns("value"))

    def _prompt_swap(self, order: str) -> bool:
        options = self._batch.options
        message = (
            f"{self._table.name} has the columns {order}, but some rows are filled in from low to "
            "high. Should their numbers be swapped?"
        )
        override = "swap" if options.swap else None
        is_swapped = options.prompt_selection(
            "swap", (self._table.name,), message, _SWAP_OPTIONS, override=override
        )
        if is_swapped:
            self._batch.notes.append(
                f"{self._table.name}: rows that ran from low to high were put in order."
            )
        return bool(is_swapped)

    def _get_heading_unit(self, name: str) -> str:
        """Return the unit that all the columns of quantities under `name` state, or ""."""
        units = {
            cells.unit.strip("-")
            or (
                matching.extract_heading_unit(cells.heading)
                if isinstance(column.field, float)
                else ""
            )
            for column, cells in zip(self._mapping.columns, self._table.columns, strict=True)
            if column.role == "value" and column.name == name
            if isinstance(column.field, float) or column.field in ("value", "low", "high", "best")
        }
        return units.pop() if len(units) == 1 else ""

    def _list_question_rows(self) -> list[tuple[int, str, str]]:
        """Return the index of each row that mentions a question, with its id and heading name."""
        if self.has_answers:
            return [
                (index, group.question_id, group.name)
                for group in self._groups
                for index in group.row_indices
            ]
        question_ids, excluded = self._grouper.question_ids, self._grouper.excluded_rows
        return [
            (index, question_id, "")
            for index, question_id in enumerate(question_ids)
            if index not in excluded
        ]

    def collect_questions(self, collector: QuestionCollector) -> None:
        grouper, parse_number = self._grouper, self._context.parse_number
        self._context.existing_questions = collector.existing_questions
        for name, levels in grouper.levels_by_name.items():
            try:
                self._batch.set_levels(sorted(levels))
            except InputError as error:
                raise InputError(
                    f"{self._table.name}{name and f', under {name!r}'}: {error}"
                ) from error
        question_fields, units, seen = set(list_question_column_names()), dict[str, str](), set()
        attributes = [entry for entry in self._attributes if entry[0].field in question_fields]
        if self._is_form:  # a form that nobody has answered still has questions
            for column in self._mapping.columns:
                if column.role == "value":
                    collector.register_question(column.name, self._table.name)
        for row_index, question_id, name in self._list_question_rows():
            cells = tuple(
                (str(column.field), source.cells[row_index])
                for column, source in attributes
                if column.name in ("", name)
            )
            if (question_id, cells) in seen:
                continue
            location = self._table.format_row_location(row_index)
            with grouper.collect_row_errors([row_index]):
                if name not in units:
                    units[name] = self._get_heading_unit(name)
                collector.register_question(
                    parse_id(question_id, "a question"), location, units[name]
                )
                for field, cell in cells:
                    collector.add_field_cell(question_id, field, cell, parse_number, location)
                seen.add((question_id, cells))
        for group, codec in zip(self._groups, self._codecs, strict=True):
            if codec.implies_kind or group.answer.parts:
                collector.add_answer(group.question_id, codec, group.answer)
        for row_index, question_id, value in self._truths:
            with grouper.collect_row_errors([row_index]):
                location = self._table.format_row_location(row_index)
                collector.register_question(parse_id(question_id, "a question"), location)
                collector.add_field_cell(question_id, "truth", value.cell, parse_number, location)
                grouper.record_outcome([row_index], "imported")

    def _get_rationale(self, group: GroupedAnswer) -> str | None:
        """Return the distinct rationales in the rows of `group`, or None if no column has one."""
        if not (columns := [cells for name, cells in self._rationales if name in ("", group.name)]):
            return None
        texts = dict.fromkeys(
            cell_to_text(cells[index]) for index in group.row_indices for cells in columns
        )
        if UNCALCULATED in texts:
            raise InputError(f"The rationale is {UNCALCULATED}.")
        return "\n".join(filter(None, texts))

    def _build_answer(
        self, group: GroupedAnswer, codec: TableCodec, question: Question, rationale: str
    ) -> Answer:
        """Return the answer in `group`. Raise `InputError` for a data entry error."""
        cells, is_draft = group.answer, group.status == "draft"
        validate_expert_name(cells.expert, bool(group.status))
        if codec.implies_kind:
            codec.validate_question(question)
        for column, source in self._attributes:
            if column.field in codec.header_aliases:
                cells.cells[column.field] = source.cells[group.row_indices[0]]
        answer = self._batch.build_answer(
            cells.expert,
            question.id,
            codec.parse_value(cells, question, is_draft),
            rationale=rationale,
            round=group.round,
            draft=is_draft,
            adopted=group.status == "adopted",
            source=self._workbook.name,
            **codec.parse_conditions(cells, question),
        )
        if answer.value is not None and not answer.draft and (codec.implies_kind or cells.parts):
            levels = self._batch.levels or DEFAULT_LEVELS
            if problem := question.kind_definition.find_import_error(
                answer.value, question, levels
            ):
                raise InputError(f"In {answer.expert}'s answer to {question.id!r}, {problem}.")
        return answer

    def _add_record(
        self, answer: Answer, row_indices: list[int], has_rationale: bool, withdraws: bool
    ) -> None:
        metadata, time = self._workbook.metadata, self._grouper.times[row_indices[-1]]
        source = (
            metadata.workbook_id
            if metadata
            else "a table with times"
            if time
            else self._workbook.name
        )
        record = ImportRecord(
            answer,
            self._table.format_row_location(row_indices[0]),
            source,
            time or self._workbook.saved_time,
            is_answer_time=time is not None,
            has_rationale=has_rationale,
            withdraws=withdraws,
            was_sent=bool(metadata),
        )
        if metadata and answer.question in metadata.prefilled:
            value, rationale = metadata.prefilled[answer.question]
            prefilled = ImportedAnswer(
                source, answer.round, value, False, rationale, timestamp=None, is_counted=True
            )
            record = record._replace(prefilled=prefilled)
        previous = self._batch.get_previous_record(answer)
        if (
            previous
            and None not in (answer.value, previous.answer.value)
            and answer.draft == previous.answer.draft
            and not is_same_answer(answer, previous.answer)
        ):
            if is_placeholder_name(answer.expert) and answer.expert not in (
                self._batch.options.experts or ()
            ):
                raise InputError(
                    f"{answer.expert!r} also answers {answer.question!r} in {previous.location}, "
                    f"and may be "
                    "someone else. Give each respondent an id."
                )
            resubmissions.validate_order_is_known(
                self._report,
                self._batch.options,
                (previous.timestamp, record.timestamp),
                f"{answer.expert} has a different answer to {answer.question!r} in "
                f"{previous.location}",
                is_later_row_newer=self._is_form
                and bool(self._mapping.find_columns("expert", "expert", "email", "id"))
                and not any(
                    column.is_derived
                    for column in map(
                        self._table.columns.__getitem__, self._mapping.find_columns("expert")
                    )
                )
                and previous.location.startswith(f"{self._table.name}, row"),
            )
        self._batch.add_record(record)
        self._records.append((record, row_indices))

    def read_answers(self) -> None:
        batch, grouper = self._batch, self._grouper
        batch.validate_cell_count(len({group.answer.expert for group in self._groups}))
        for row_index, question_id, _ in self._list_question_rows():
            if question_id not in batch.questions:
                grouper.record_outcome([row_index], "faulty", "Its question is faulty.")
            elif not self.has_answers:
                grouper.record_outcome([row_index], "imported")
        seen_pairs: set[tuple[str, str]] = set()
        for group, codec in zip(self._groups, self._codecs, strict=True):
            rows, expert, question = (
                group.row_indices,
                group.answer.expert,
                batch.questions.get(group.question_id),
            )
            if not question or group.is_faulty:
                grouper.record_outcome(rows, "faulty", "Another row of its answer is faulty.")
            elif not expert and group.is_blank:
                if self._is_form:
                    grouper.record_outcome(rows, "left out", "no name and no answer")
                else:  # it only defines a question
                    grouper.record_outcome(rows, "imported")
            elif self._is_form and group.round > 1 and group.is_blank:
                grouper.record_outcome(rows, "left out", "no answer, so the earlier round's stands")
            else:
                with grouper.collect_row_errors(rows):
                    rationale = self._get_rationale(group)
                    answer = self._build_answer(group, codec, question, rationale or "")
                    # An empty row in a later round is how release 0.1.0 wrote a withdrawal.
                    is_later = group.round > 1 and (expert, question.id) in seen_pairs
                    withdraws = (
                        answer.value is None
                        and not (self._is_form or group.name or group.answer.parts)
                        and (is_later or group.status == "skipped")
                    )
                    seen_pairs.add((expert, question.id))
                    self._add_record(answer, rows, rationale is not None, withdraws)
        for column, source in self._attributes:
            for row_index, text in enumerate(source.cells if column.field in STUDY_COLUMNS else ()):
                if text != "" and row_index not in grouper.excluded_rows:
                    with grouper.collect_row_errors([row_index]):
                        ids = grouper.experts[row_index], grouper.question_ids[row_index]
                        read_study_cell(batch, str(column.field), cell_to_text(text), *ids)

    def record_row_outcomes(self, final_answer_ids: set[int]) -> None:
        """Record which rows were imported or superseded, and add the table's notes to the batch."""
        batch, table, report = self._batch, self._table, self._report
        answered_rows = {
            index
            for record, rows in self._records
            if record.answer.value is not None
            for index in rows
        }
        superseded: dict[int, str] = {}
        for record, rows in self._records:
            is_blank = record.answer.value is None
            if is_blank and not answered_rows.isdisjoint(rows):
                continue
            if id(record.answer) in final_answer_ids:
                self._grouper.record_outcome(rows, "imported")
                report.rows_by_answer[get_record_key(record.answer)] = [
                    table.row_numbers[index] for index in rows
                ]
            elif latest := batch.get_previous_record(record.answer):
                reason = f"is superseded by {latest.location.removeprefix(f'{table.name}, ')}"
                self._grouper.record_outcome(rows, "superseded", reason)
                superseded |= {} if is_blank else dict.fromkeys(rows, reason)
        for row_index, reason in superseded.items():
            if report.outcomes[number := table.row_numbers[row_index]].status == "imported":
                report.outcomes[number] = RowOutcome(
                    "imported", reason.replace("is", "is partly", 1)
                )
        batch.notes += report.describe_unimported_rows()
        if question_ids := self._context.percent_question_ids:
            batch.notes.append(
                f"{table.name}: 12% is read as 12, not 0.12, in {format_list(question_ids)}."
            )
        if limits := [
            table.get_column_key(index)
            for index in self._mapping.find_columns("value", *LIMIT_FIELDS)
        ]:
            batch.notes.append(
                f"{table.name}: {format_list(limits)} are each expert's plausible limits, which "
                f"are not kept."
            )
        unused = [
            table.get_column_key(index)
            for index in self._mapping.find_columns("unassigned")
            if not table.columns[index].is_derived and table.columns[index].distinct_texts
        ]
        if unused:
            batch.notes.append(f"{table.name}: these columns were not used: {format_list(unused)}.")
