"""Groups the long form of one table into answers, each with its expert, question and round."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.tables import resubmissions, row_filter, summaries
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.headers import format_level_header
from elicit_widgets.formats.tables.kinds.base import AnswerPart, TableAnswer, TableParsingContext
from elicit_widgets.formats.tables.long_form import LongValue, reshape_to_long_form
from elicit_widgets.formats.tables.mapping import ANSWER_STATUSES, LIMIT_FIELDS
from elicit_widgets.formats.tables.report import RowStatus, TableReport
from elicit_widgets.formats.tables.respondents import RespondentResolver
from elicit_widgets.formats.tables.resubmissions import SourceRow
from elicit_widgets.formats.tables.table_file import TableFile
from elicit_widgets.formatting import format_list
from elicit_widgets.number_parsing import is_missing_value
from elicit_widgets.study.state.answer_log import MAX_ROUNDS

_ROUND = re.compile(r"(?:round|r)?[ _-]?([0-9]{1,2})(?:[.,]0*|:|_arm_\d+)?", re.I)
_DEFAULT_LEVELS, _MAX_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95), 11

AnswerKey = tuple[str, str, int]  # the expert, the question and the round


@dataclass(slots=True)
class GroupedAnswer:
    """An answer's cells, with the rows that they come from.

    Attributes:
        name: What the headings of its columns name.
        rows_by_part: The row index of each level or label, or of "" for an answer in one row.
    """

    answer: TableAnswer
    question_id: str
    round: int
    name: str
    status: str
    rows_by_part: dict[FieldKey, int] = field(default_factory=dict)
    is_faulty: bool = False

    @property
    def row_indices(self) -> list[int]:
        return list(dict.fromkeys(self.rows_by_part.values()))

    @property
    def is_blank(self) -> bool:
        cells = [*self.answer.cells.values(), *(part.cell for part in self.answer.parts.values())]
        return cells.count("") == len(cells)


class AnswerGrouper:
    """Validates the keys of one table's long form, and groups its values into answers.

    Args:
        latest_rows: The last row of each answer, or part of one, in all the batch's tables.

    Attributes:
        experts, question_ids: The ids in each row. Headings may add to them.
        excluded_rows: The indices of the rows that are left out or faulty as a whole.
        levels_by_name: The percentile levels under each name in the headings, in column order.
    """

    def __init__(
        self,
        batch: ImportBatch,
        workbook: TableFile,
        report: TableReport,
        context: TableParsingContext,
        latest_rows: dict[tuple[AnswerKey, FieldKey], SourceRow],
    ) -> None:
        self._batch, self._workbook, self._report = batch, workbook, report
        self._table, self._mapping = table, mapping = report.table, report.mapping
        self._context, self._latest_rows = context, latest_rows
        self.excluded_rows: set[int] = set()
        self._leave_out_rows(row_filter.find_non_response_rows(table, mapping))
        self._values = [
            value
            for value in reshape_to_long_form(table, mapping)
            if value.row_index not in self.excluded_rows
        ]
        answered_rows = dict.fromkeys(value.row_index for value in self._values if value.cell != "")
        self.times = resubmissions.parse_row_times(report, batch.options)
        self.experts = RespondentResolver(batch, report, workbook.name).list_expert_ids(
            () if mapping.headings == "experts" else answered_rows, self.times
        )
        self.question_ids, self._round_texts = (
            self._list_question_ids(),
            self._join_columns("round"),
        )
        self._statuses = [text.lower() for text in self._join_columns("status", "status")]
        keys = list(zip(self.experts, self._round_texts, self.question_ids, strict=True))
        self._leave_out_rows(row_filter.find_abandoned_rows(table, mapping, keys, answered_rows))
        self._has_question_source = (
            bool(mapping.find_columns("question")) or mapping.has_questions_in_headings
        )
        self._name_types = self._classify_names()
        self.levels_by_name = self._select_levels()

    def _join_columns(self, role: str, field: str = "") -> list[str]:
        columns = [
            self._table.columns[index].texts
            for index, column in sorted(
                enumerate(self._mapping.columns), key=lambda item: item[1].field == "task"
            )
            if column.role == role and field in ("", column.field)
        ]
        if len(columns) < 2:
            return columns[0] if columns else [""] * len(self._table.row_numbers)
        return [" ".join(filter(None, texts)) for texts in zip(*columns, strict=True)]

    def _list_question_ids(self) -> list[str]:
        """Return each row's question id. One that heads a block of rows is filled down."""
        question_ids = self._join_columns("question")
        stated = [text for text in question_ids if text]
        row_count = len({value.row_index for value in self._values})
        if stated and question_ids[0] and len(set(stated)) == len(stated) <= row_count / 2:
            self._batch.notes.append(
                f"{self._table.name}: a row with no question has the one above it."
            )
            last_id = ""
            return [last_id := text or last_id for text in question_ids]
        return question_ids

    def record_outcome(
        self, row_indices: Iterable[int], status: RowStatus, reason: str = ""
    ) -> None:
        self._report.record_outcome(
            map(self._table.row_numbers.__getitem__, row_indices), status, reason
        )

    def _leave_out_rows(self, reasons: dict[int, str]) -> None:
        for row_index, reason in reasons.items():
            self.record_outcome([row_index], "left out", reason)
        self.excluded_rows.update(reasons)

    @contextmanager
    def collect_row_errors(self, row_indices: list[int]) -> Iterator[None]:
        """Record an `InputError` from the block as the fault of the rows at `row_indices`."""
        try:
            yield
        except InputError as error:
            numbers = sorted(self._table.row_numbers[index] for index in row_indices)
            rows = f"{'rows' if numbers[1:] else 'row'} {format_list(map(str, numbers), 4)}"
            message = self._batch.options.format_error_for_interface(error)
            self._batch.errors.append(f"{self._table.name}, {rows}: {message}")
            self.record_outcome(row_indices, "faulty", error.message)

    def _select_levels(self) -> dict[str, list[float]]:
        """Return the levels to import: all, or the study's, or a standard five of too many."""
        levels_by_name: dict[str, list[float]] = {}
        for column in self._mapping.columns:
            if isinstance(column.field, float):
                levels_by_name.setdefault(column.name, []).append(column.field)
        if row_levels := sorted(
            {
                value.field
                for value in self._values
                if value.label
                and isinstance(value.field, float)
                and self._get_expert(value.row_index, value.name) not in self._name_types
            }
        ):
            levels_by_name |= dict.fromkeys((value.name for value in self._values), row_levels)
        state = self._batch.target
        for name, levels in levels_by_name.items():
            is_reducible = row_levels or len(levels) > _MAX_LEVELS
            if is_reducible and state and state.questions and set(state.levels) <= set(levels):
                levels_by_name[name] = list(state.levels)
            elif len(levels) > _MAX_LEVELS:
                levels_by_name[name] = [level for level in levels if level in _DEFAULT_LEVELS]
            if len(selected := levels_by_name[name]) < len(levels):
                taken = format_list(map(format_level_header, selected), _MAX_LEVELS)
                self._batch.notes.append(
                    f"{self._table.name}: of its {len(levels)} levels, {taken} were taken."
                )
        return levels_by_name

    def _parse_round(self, text: str) -> int:
        if not text:
            return (self._workbook.metadata and self._workbook.metadata.round) or 0
        if not (match := _ROUND.fullmatch(text)) or not 1 <= int(match[1]) <= MAX_ROUNDS:
            raise InputError(
                f"The round must be a whole number, 1 to {MAX_ROUNDS}, not {text[:40]!r}."
            )
        return int(match[1])

    def get_question_id(self, row_index: int, name: str) -> str:
        if not self._has_question_source:
            return self._table.title or PurePath(self._workbook.name).stem
        is_in_heading = name and self._mapping.headings not in ("experts", "rounds")
        question_id = self.question_ids[row_index]
        return f"{name} {question_id}".strip() if is_in_heading else question_id

    def _get_expert(self, row_index: int, name: str) -> str:
        return name if self._mapping.headings == "experts" else self.experts[row_index]

    def _rename_expert(self, name: str) -> str:
        """Return the id for `name` in a new study. A merge resolves names against its study."""
        options = self._batch.options
        is_renamed = name and options.experts and not self._batch.target
        return (is_renamed and options.consume_keyword("experts", name)) or name

    def _classify_names(self) -> dict[str, str]:
        """Return the type of each name that is not an expert's. A row with a status is one."""
        names = {
            self._get_expert(value.row_index, value.name): None
            for value in self._values
            if self._statuses[value.row_index] not in ANSWER_STATUSES
        }
        names.pop("", None)
        suspects = []
        if candidates := summaries.list_names_to_check(list(names)):
            texts: dict[object, dict[str, str]] = {}
            for row_index, name, value_field, label, _, cell in self._values:
                part = (
                    self.get_question_id(row_index, name),
                    self._round_texts[row_index],
                    value_field,
                    label,
                )
                texts.setdefault(part, {})[self._get_expert(row_index, name)] = cell_to_text(cell)
            suspects = [
                name for name in candidates if summaries.is_summary_or_truth(name, texts.values())
            ]
        return summaries.classify_names(self._batch, self._table.name, list(names), suspects)

    def _iterate_row_groups(self) -> Iterator[list[LongValue]]:
        """Yield the values of each row by name. Rows are sorted by time if any is out of order."""
        rows = {
            index: list(values)
            for index, values in groupby(self._values, key=lambda value: value.row_index)
            if index not in self.excluded_rows
        }
        order, last_times = list(rows), dict[object, float]()
        seconds = {index: time.get_sort_key() for index in rows if (time := self.times[index])}
        for index in order if len(seconds) == len(rows) else ():
            key = self.experts[index], self.question_ids[index], rows[index][0].label
            if seconds[index] < last_times.get(key, 0):
                order = sorted(rows, key=seconds.__getitem__)
                break
            last_times[key] = seconds[index]
        for index in order:
            by_name: dict[str, list[LongValue]] = {}
            for value in rows[index]:
                by_name.setdefault(value.name, []).append(value)
            yield from by_name.values()

    def _find_skip_reason(self, value: LongValue) -> str:
        """Return why `value` is no part of an answer, or ""."""
        if value.field in LIMIT_FIELDS:
            return "an expert's plausible limit, which is not kept"
        if value.field == "value" and (value.label or value.cell != ""):
            return f"{value.label[:40]!r} is not a percentile" if value.label else "it has no level"
        if isinstance(value.field, float) and value.field not in self.levels_by_name[value.name]:
            return "its level is not one of those taken"
        return ""

    def group_answers(self) -> tuple[list[GroupedAnswer], list[tuple[int, str, LongValue]]]:
        """Return the table's answers, and each value of a row of truths with its question id."""
        groups, truths = list[GroupedAnswer](), []
        open_groups: dict[tuple[AnswerKey, bool], GroupedAnswer] = {}
        rounds, has_question_column = dict[str, int](), self._mapping.find_columns("question")
        for values in self._iterate_row_groups():
            row_index, name = values[0][:2]
            expert, question_id = (
                self._get_expert(row_index, name),
                self.get_question_id(row_index, name),
            )
            if name_type := self._name_types.get(expert):
                self.record_outcome(
                    [row_index], "left out", f"{expert!r} is a summary, and no expert"
                )
                truths += [
                    (row_index, question_id, value) for value in values if name_type == "truth"
                ]
                continue
            expert = self._rename_expert(expert)
            reasons = [self._find_skip_reason(value) for value in values]
            if all(reasons) and (values[0].label_column or values[0].field == "value"):
                self.record_outcome([row_index], "left out", reasons[0])
                continue
            is_empty = all(is_missing_value(value.cell) for value in values)
            if is_empty and has_question_column and not self.question_ids[row_index]:
                self.record_outcome([row_index], "left out", "no question and no answer")
                continue
            values = [value for value, reason in zip(values, reasons, strict=True) if not reason]
            round_text = (
                name if self._mapping.headings == "rounds" else self._round_texts[row_index]
            )
            if round_text not in rounds:
                with self.collect_row_errors([row_index]):
                    rounds[round_text] = self._parse_round(round_text)
                if round_text not in rounds:
                    continue
            key, status = (expert, question_id, rounds[round_text]), self._statuses[row_index]
            part = self._get_part_key(values[0]) if values and values[0].label_column else ""
            source = SourceRow(self._report, row_index, not is_empty)
            if expert and (previous := self._latest_rows.get((key, part))):
                resubmissions.validate_rows_are_alike(previous, source, expert, question_id)
            if source.has_value or (key, part) not in self._latest_rows:
                self._latest_rows[key, part] = source
            if not (group := open_groups.get((key, status == "draft")) if part else None):
                answer = TableAnswer(expert, self._context, self.levels_by_name.get(name, ()))
                groups.append(group := GroupedAnswer(answer, question_id, key[2], name, status))
                if part:
                    open_groups[key, status == "draft"] = group
            if part not in group.rows_by_part or self._resolve_repeated_part(
                group, part, values[0]
            ):
                self._store_values(group, values)
                group.rows_by_part[part] = row_index
        return groups, truths

    @staticmethod
    def _get_part_key(value: LongValue) -> FieldKey:
        is_labelled = value.label and value.field in ("probability", "percent", "chips")
        return "".join(value.label.casefold().split()) if is_labelled else value.field

    def _store_values(self, group: GroupedAnswer, values: list[LongValue]) -> None:
        for value in sorted(values, key=lambda value: value.cell != ""):
            if (key := self._get_part_key(value)) == value.field:
                group.answer.cells[key] = value.cell
            else:
                label_column = value.label_column or "level"
                group.answer.parts[key] = AnswerPart(
                    value.label, label_column, value.field, value.cell
                )

    def _resolve_repeated_part(self, group: GroupedAnswer, part: FieldKey, new: LongValue) -> bool:
        """Record and return whether `new` supersedes the earlier row for `part` of `group`."""
        answer, old_index, numbers = group.answer, group.rows_by_part[part], self._table.row_numbers
        old_cell = answer.parts[part].cell if part in answer.parts else answer.get_cell(part)
        old_time, new_time = self.times[old_index], self.times[new.row_index]
        if old_cell not in ("", new.cell) and new.cell != "":
            was_faulty, group.is_faulty = group.is_faulty, True
            with self.collect_row_errors([new.row_index]):
                conflict = (
                    f"{answer.expert} has a different answer to {group.question_id!r} in row "
                    f"{numbers[old_index]}"
                )
                resubmissions.validate_order_is_known(
                    self._report, self._batch.options, (old_time, new_time), conflict, False
                )
                group.is_faulty = was_faulty
        is_older = old_time and new_time and new_time.is_certainly_before(old_time)
        is_replaced = new.cell != "" and not (is_older and old_cell != "")
        loser, winner = (old_index, new.row_index) if is_replaced else (new.row_index, old_index)
        self.record_outcome([loser], "superseded", f"is superseded by row {numbers[winner]}")
        return is_replaced
