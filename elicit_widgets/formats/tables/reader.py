"""Reads tables into an import batch: maps each one, groups its values, and validates them."""

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.tables import resubmissions
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.grouping import AnswerKey
from elicit_widgets.formats.tables.mapping import MappingError
from elicit_widgets.formats.tables.proposal import user_choices
from elicit_widgets.formats.tables.proposal.checks import UnrecognizedTableError, validate_mapping
from elicit_widgets.formats.tables.proposal.steps import propose_mapping
from elicit_widgets.formats.tables.questions import QuestionCollector
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formats.tables.table_file import TableFile
from elicit_widgets.formats.tables.validation import MappedTableValidator
from elicit_widgets.formats.workbook_metadata import RESULT_COLUMN, ResultsFileError
from elicit_widgets.formatting import format_list


def _map_tables(batch: ImportBatch, workbook: TableFile) -> list[TableReport]:
    """Add a report on each sheet of `workbook` to `batch`, and return the readable ones."""
    if not (sheets := [sheet for sheet in workbook.sheets if sheet.rows]):
        raise InputError(f"{workbook.name} is empty.")
    reports, errors = [], dict[int, MappingError]()
    for sheet in sheets:
        table = user_choices.split_sheet_as_chosen(sheet, batch.options, len(sheets) > 1)
        report = TableReport(
            table, propose_mapping(batch, table), is_exported=bool(workbook.metadata)
        )
        if RESULT_COLUMN in table.headings and report.mapping.find_columns("value", 0.5):
            raise ResultsFileError(sheet.name)
        for row_number, reason in table.other_rows.items():
            report.record_outcome([row_number], "left out" if reason else "heading", reason)
        batch.tables.append(report)
        reports.append(report)
        try:
            validate_mapping(table, report.mapping)
            user_choices.stage_mapping_for_storage(table, report.mapping, batch.options)
        except MappingError as error:
            errors[len(reports) - 1], report.queried_columns = error, error.column_indices
    # A workbook may have other sheets, such as notes, beside those with answers.
    blocking = [
        error
        for error in errors.values()
        if len(errors) == len(reports) or not isinstance(error, UnrecognizedTableError)
    ]
    if blocking:
        raise InputError("\n".join(error.message for error in blocking), blocking[0].keyword_hint)
    for index, unrecognized in errors.items():
        reports[index].leave_out_table("its sheet is not read")
        if not workbook.metadata:
            batch.notes.append(
                f"Not read. {batch.options.format_error_for_interface(unrecognized)}"
            )
    return [report for index, report in enumerate(reports) if index not in errors]


def _create_validators(
    batch: ImportBatch, workbooks: list[TableFile]
) -> list[MappedTableValidator]:
    validators, latest_rows = [], dict[tuple[AnswerKey, FieldKey], resubmissions.SourceRow]()
    for workbook in workbooks:
        for report in _map_tables(batch, workbook):
            try:
                validators.append(MappedTableValidator(batch, workbook, report, latest_rows))
            except MappingError as error:
                report.queried_columns = error.column_indices
                raise
    return validators


def read_tables(batch: ImportBatch, workbooks: list[TableFile]) -> None:
    """Read `workbooks` into `batch`: first all questions, since answers are validated by them."""
    batch.is_table = True
    validators, collector = _create_validators(batch, workbooks), QuestionCollector(batch)
    for validator in sorted(validators, key=lambda validator: validator.has_answers):
        validator.collect_questions(collector)
    collector.add_questions_to_batch(workbooks[0].metadata, workbooks[0].name)
    for validator in validators:
        validator.read_answers()
    final_answer_ids = {id(record.answer) for record in batch.list_final_records()}
    for validator in validators:
        validator.record_row_outcomes(final_answer_ids)
    if unresolved := dict.fromkeys(collector.unresolved_ids):
        batch.notes.append(f"Not resolved, and so without a true value: {format_list(unresolved)}.")
    batch.notes = list(dict.fromkeys(batch.notes))
