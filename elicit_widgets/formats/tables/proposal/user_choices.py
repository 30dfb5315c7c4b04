"""Applies the user's keywords, selections and stored mappings before anything is proposed."""

import re
from itertools import groupby, pairwise
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_choices import ImportOptions, PromptTopic, build_selection_key
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formats.tables.header_search import split_sheet
from elicit_widgets.formats.tables.headers import parse_role_name
from elicit_widgets.formats.tables.mapping import PROBABILITY_FIELDS, ColumnRole, TableMapping
from elicit_widgets.formats.tables.sheets import Sheet
from elicit_widgets.formats.tables.table import (
    Table,
    hash_headings,
    normalize_column_key,
)


def compute_sheet_key(sheet: Sheet) -> str:
    """Return the key of the choices that are made before the header of `sheet` is known."""
    return hash_headings(list(map(cell_to_text, sheet.rows[sheet.guess_header_index()][1])))


def _parse_columns_keyword(options: ImportOptions) -> dict[str, ColumnRole]:
    columns = {}
    for heading, role_name in (options.columns or {}).items():
        try:
            columns[normalize_column_key(str(heading))] = parse_role_name(str(role_name))
        except InputError as error:
            message = f"Column {heading!r} is mapped to {role_name!r}, which means nothing."
            raise InputError(message) from error
    return columns


def format_header_selection(sheet: Sheet, header_rows: list[int]) -> str:
    """Return `header_rows` as a selection that also fits a file with more or fewer title rows."""
    numbers, default_index = [number for number, _ in sheet.rows[:100]], sheet.guess_header_index()
    return str([numbers.index(number) - default_index for number in header_rows])


def split_sheet_as_chosen(sheet: Sheet, options: ImportOptions, has_other_sheets: bool) -> Table:
    """Return `sheet` as a table, with the header rows that the user has chosen, if any."""
    header_rows = None if options.header_rows is None else sorted(options.header_rows)
    options.used_keywords.add(("header_rows", ""))
    key = compute_sheet_key(sheet)
    if header_rows is None and (selection := options.get_selection("header", (key,))):
        offsets = msgspec.json.decode(selection, type=list[int])
        indices = [sheet.guess_header_index() + offset for offset in offsets]
        if all(0 <= index < len(sheet.rows) for index in indices):
            header_rows = [sheet.rows[index][0] for index in indices]
            options.layout_selections[build_selection_key("header", key)] = selection
    return split_sheet(sheet, _parse_columns_keyword(options), header_rows, has_other_sheets)


def _load_stored_mapping(table: Table, options: ImportOptions) -> TableMapping:
    stored = options.get_selection("mapping", (table.key,))
    return msgspec.json.decode(stored, type=TableMapping) if stored else TableMapping((), "")


def collect_fixed_columns(table: Table, options: ImportOptions) -> dict[int, ColumnRole]:
    """Return the mapping of each column of `table` that the user has settled, by index.

    A keyword outranks the Import tab's selection, and that outranks the study's stored mapping.
    """
    stored: dict[str, list[ColumnRole]] = {}
    for stored_column in _load_stored_mapping(table, options).columns:
        stored.setdefault(stored_column.heading, []).append(stored_column)
    keyword_columns, sheet_key = _parse_columns_keyword(options), compute_sheet_key(table.sheet)
    keyword_keys = {normalize_column_key(str(key)): str(key) for key in options.columns or ()}
    fixed = {}
    for index, column in enumerate(table.columns):
        names = (column.position, column.heading, *column.other_headings)
        mapping = (stored.get(column.heading) or [ColumnRole()]).pop(0)
        role_name = options.get_selection("role", (table.key, column.position))
        if not role_name and mapping.role == "unassigned":
            # Format 2 stored a role for each heading, and no whole mapping.
            role_names = (options.get_selection("column", (sheet_key, name)) for name in names[1:])
            role_name = next(filter(None, role_names), "")
        if role_name:
            mapping = parse_role_name(role_name)
        for key in reversed(list(map(normalize_column_key, filter(None, names)))):
            if key in keyword_columns:
                mapping = keyword_columns[key]
                options.used_keywords.add(("columns", keyword_keys[key]))
        if mapping.role != "unassigned":
            fixed[index] = mapping
    return fixed


def get_chosen_heading_type(table: Table, options: ImportOptions) -> str:
    """Return what the user has said that the headings of `table` are, or ""."""
    return (
        options.headings
        or options.get_selection("headings", (table.key,))
        or _load_stored_mapping(table, options).headings
    )


def apply_typed_names(table: Table, mapping: TableMapping, options: ImportOptions) -> TableMapping:
    """Return `mapping` with the names and labels that the user has typed. " " clears a name."""
    columns = (
        replace(
            column,
            name=(
                options.get_selection("name", (table.key, source.position)) or column.name
            ).strip(),
            label=options.get_selection("label", (table.key, source.position)) or column.label,
        )
        if column.role in ("value", "rationale")
        else column
        for column, source in zip(mapping.columns, table.columns, strict=True)
    )
    return replace(mapping, columns=tuple(columns))


def extend_selected_roles(table: Table, options: ImportOptions) -> dict[int, ColumnRole]:
    """Return the roles that the tab's selections imply for other columns, by index.

    After "Depth low" is given a role, "Flow low" gets it too. The headings may share their last
    word or their first. A word that adjacent columns share more probably names their question.
    """
    selected = {
        index: column
        for index, source in enumerate(table.columns)
        if (role_name := options.get_selection("role", (table.key, source.position)))
        if (column := parse_role_name(role_name)).role == "value"
    }
    fields = {column.field for column in selected.values()}
    if len(fields) == 1 and fields <= set(PROBABILITY_FIELDS):
        # Adjacent columns of probabilities, one for each event or expert, share their scale.
        runs = (
            list(run)
            for _, run in groupby(
                range(len(table.columns)), lambda index: table.columns[index].is_numeric
            )
        )
        column = next(iter(selected.values()))
        return {index: column for run in runs if selected.keys() & run for index in run}
    words = [re.findall(r"[^\W_]+", heading.casefold()) or [""] for heading in table.headings]
    candidates = []
    for keys in ([parts[-1] for parts in words], [parts[0] for parts in words]) if selected else ():
        roles = {keys[index]: column for index, column in selected.items()}
        if all(roles[keys[index]] == column for index, column in selected.items()):
            is_adjacent = any(left == right and left in roles for left, right in pairwise(keys))
            matches = {index: roles[key] for index, key in enumerate(keys) if key and key in roles}
            candidates.append((is_adjacent, matches))
    return min(candidates, key=itemgetter(0), default=(False, {}))[1]


def stage_mapping_for_storage(table: Table, mapping: TableMapping, options: ImportOptions) -> None:
    """Add `mapping` to `options.layout_selections`, if the user changed it on the Import tab."""
    topics: tuple[PromptTopic, ...] = ("role", "name", "label", "headings")
    prefixes = tuple(build_selection_key(topic, table.key).removesuffix("]") for topic in topics)
    if any(key.startswith(prefixes) for key in options.selections or ()):
        key = build_selection_key("mapping", table.key)
        options.layout_selections[key] = msgspec.json.encode(mapping).decode()
