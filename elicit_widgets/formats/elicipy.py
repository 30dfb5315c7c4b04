"""Reads an Elicipy directory: questionnaire.csv, and a file per submission in seed/ and target/."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch, read_bytes
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import get_cell_or_empty
from elicit_widgets.formats.tables.questions import build_question, parse_question_field
from elicit_widgets.formats.tables.sheets import Sheet
from elicit_widgets.formats.tables.summaries import find_summary_row_labels
from elicit_widgets.formats.tables.text_tables import parse_csv
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.groups import QuestionGroup
from elicit_widgets.study.values import remove_case_accents_and_spaces

_COLUMN_BY_FIELD = {
    "unit": "UNITS", "scale": "SCALE", "lower_bound": "MINVAL", "upper_bound": "MAXVAL",
    "truth": "REALIZATION",
}  # fmt: skip
_REQUIRED_COLUMNS = ("IDX", "SHORT Q", "SCALE", "QUEST_TYPE")
_GROUP_COLUMNS = ("IDXMIN", "IDXMAX", "SUM50", "PARENT")
_NAME_COLUMNS = ("FIRST NAME", "LAST NAME")
_HEADING = re.compile(r"(?:\d+\. )?(.*) - (5|50|95)%ILE.*", re.S)


def _is_questionnaire_csv(path: Path) -> bool:
    if path.name != "questionnaire.csv" or not path.is_file():
        return False
    has_answers = any((path.parent / kind).is_dir() for kind in ("seed", "target"))
    return has_answers or b"QUEST_TYPE" in read_bytes(path)[:2000].upper()


def find_questionnaire_csv(path: Path) -> Path | None:
    """Return the Elicipy questionnaire at `path` or in that directory, or None."""
    candidates = (path, path / "questionnaire.csv", path / "DATA/questionnaire.csv")
    return next(filter(_is_questionnaire_csv, candidates), None)


def _read_header_and_sheet(batch: ImportBatch, path: Path) -> tuple[list[str], Sheet]:
    """Return the uppercase header of the CSV file at `path`, and a sheet of the rows below it."""
    sheet = parse_csv(batch.read_and_decode_file(path), path.name)
    if not sheet.rows:
        raise InputError(f"{path.name} is empty.")
    header_index = sheet.guess_header_index()
    header = [cell_to_text(cell).upper() for cell in sheet.rows[header_index][1]]
    if not (rows := sheet.rows[header_index + 1 :]):
        raise InputError(f"{path.name} has no rows below its header.")
    batch.errors += [
        f"{path.name}, row {row_number}: It has more cells than the header. Is a comma unquoted?"
        for row_number, row in rows
        if sheet.is_ragged and len(row) > len(header)
    ]
    return header, sheet._replace(rows=rows)


def _create_number_parser(batch: ImportBatch, sheet: Sheet, columns: list[int]) -> NumberParser:
    cells = (get_cell_or_empty(row, index) for _, row in sheet.rows for index in columns)
    return batch.create_number_parser(cells, "Elicipy", sheet.name, sheet.uses_semicolons)


class _GroupMembership(NamedTuple):
    """A question's group in Elicipy. `id_range` is its IDXMIN and IDXMAX, as question ids."""

    id_range: tuple[str, str] | None
    total: float | None
    parent: str | None


def _parse_group_membership(
    id_prefix: str, cells: dict[str, Cell], parse_number: NumberParser
) -> _GroupMembership:
    first, last, total, parent = (parse_number(cells.get(name, "")) or 0 for name in _GROUP_COLUMNS)
    id_range = (f"{id_prefix}{first:g}", f"{id_prefix}{last:g}") if last > first else None
    return _GroupMembership(
        id_range,
        total if id_range and total else None,
        f"{id_prefix}{parent:g}" if parent > 0 else None,
    )


def _build_question_groups(
    batch: ImportBatch, memberships: dict[str, _GroupMembership]
) -> list[QuestionGroup]:
    """Build a group for each distinct membership, including branches with a parent but no sum."""
    members: dict[_GroupMembership, list[str]] = {}
    for question_id, membership in memberships.items():
        if membership.id_range or membership.parent:
            members.setdefault(membership, []).append(question_id)
    groups = []
    for (_, total, parent), question_ids in members.items():
        clauses = zip(
            *(batch.questions[question_id].title.split(", ") for question_id in question_ids),
            strict=False,
        )
        title = ", ".join(
            clause[0] for clause in takewhile(lambda clause: len(set(clause)) == 1, clauses)
        )
        groups.append(
            QuestionGroup(
                f"{question_ids[0]}-{question_ids[-1]}", tuple(question_ids), title, total, parent
            )
        )
    return groups


def read_directory(batch: ImportBatch, questionnaire: Path) -> None:
    """Read the Elicipy `questionnaire` and the submissions in its directory into `batch`."""
    header, sheet = _read_header_and_sheet(batch, questionnaire)
    if missing := [name for name in _REQUIRED_COLUMNS if name not in header]:
        raise InputError(f"{questionnaire.name} lacks Elicipy's columns {missing}.")
    text_column = next(
        (name for name in ("LONG Q_ENG", *header) if name in header and "LONG Q" in name), "SHORT Q"
    )
    numeric_columns = [
        column_index
        for column_index, name in enumerate(header)
        if name in ("MINVAL", "MAXVAL", "REALIZATION", "SUM50")
    ]
    parse_number = _create_number_parser(batch, sheet, numeric_columns)
    ids_by_kind: dict[str, list[str]] = {"seed": [], "target": []}
    memberships = {}
    for row_number, row in sheet.rows:
        with batch.collect_errors(f"{sheet.name}, row {row_number}"):
            cells = {
                name: get_cell_or_empty(row, column_index)
                for column_index, name in enumerate(header)
            }
            if (kind := cell_to_text(cells["QUEST_TYPE"]).lower()) not in ids_by_kind:
                raise InputError(f"QUEST_TYPE must be seed or target, not {kind!r}.")
            index = cell_to_text(cells["IDX"]).removesuffix(".0")
            name = f"{kind[0].upper()}{index}"  # IDX restarts at the targets
            ids_by_kind[kind].append(name)
            if name in batch.questions:
                raise InputError(f"Two {kind} questions have the IDX {cells['IDX']}.")
            fields = {
                field: parse_question_field(field, cells.get(column, ""), parse_number)
                for field, column in _COLUMN_BY_FIELD.items()
            }
            fields["short_title"] = cell_to_text(cells["SHORT Q"])
            fields["text"] = cells[text_column] or cells["SHORT Q"]
            if kind != "seed":
                fields["truth"] = None
            batch.questions[name] = build_question(name, fields)
            memberships[name] = _parse_group_membership(name[0], cells, parse_number)
    batch.groups += _build_question_groups(batch, memberships)
    if not batch.errors:
        for kind, questions in ids_by_kind.items():
            # file names contain the timestamp
            for path in sorted((questionnaire.parent / kind).glob("[!.~]*")):
                if path.suffix.lower() == ".csv":
                    _read_submission(batch, path, questions)
                else:
                    batch.notes.append(f"Not read, since it is not a CSV file: {kind}/{path.name}.")


def _map_question_columns(
    batch: ImportBatch, header: list[str], question_ids: list[str]
) -> dict[str, list[int]]:
    """Return each question's three percentile columns, matched by short title.

    Questions that share a title are assigned columns in IDX order.
    """
    columns_by_heading: dict[tuple[str, str], list[int]] = {}
    for index, text in enumerate(header):
        if heading := _HEADING.fullmatch(text):
            columns_by_heading.setdefault(
                (remove_case_accents_and_spaces(heading[1]), heading[2]), []
            ).append(index)
    columns = {}
    for question_id in sorted(
        question_ids, key=lambda question_id: (len(question_id), question_id)
    ):
        title = batch.questions[question_id].title
        level_columns = [
            columns_by_heading.get((remove_case_accents_and_spaces(title.upper()), level), [])
            for level in ("5", "50", "95")
        ]
        if not all(level_columns):
            raise InputError(f"It has no columns for {title!r}.")
        columns[question_id] = [indices.pop(0) for indices in level_columns]
    if unmatched := [header[indices[0]] for indices in columns_by_heading.values() if indices]:
        raise InputError(f"Its column {unmatched[0]!r} is no question of questionnaire.csv.")
    return {question_id: columns[question_id] for question_id in question_ids}


def _read_submission(batch: ImportBatch, path: Path, question_ids: list[str]) -> None:
    header, sheet = _read_header_and_sheet(batch, path)
    with batch.collect_errors(path.name):
        columns = _map_question_columns(batch, header, question_ids)
        if not set(header) >= set(_NAME_COLUMNS):
            raise InputError("It lacks the column First Name or Last Name.")
        parse_number = _create_number_parser(
            batch, sheet, [index for indices in columns.values() for index in indices]
        )
        experts = [
            " ".join(
                cell_to_text(get_cell_or_empty(row, header.index(part))) for part in _NAME_COLUMNS
            ).strip()
            for _, row in sheet.rows
        ]
        summary_labels = find_summary_row_labels(experts)
        for expert, (row_number, row) in zip(experts, sheet.rows, strict=True):
            if expert in summary_labels:
                batch.notes.append(f"{path.name}, row {row_number}: {expert!r} is not an expert.")
                continue
            for question_id, indices in columns.items():
                with batch.collect_errors(f"{path.name}, row {row_number}, {question_id}"):
                    batch.add_answer(
                        expert,
                        question_id,
                        [parse_number(get_cell_or_empty(row, index)) for index in indices],
                    )
