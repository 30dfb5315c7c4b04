"""The Import tab's grid of a table's first rows, with a role menu above each column."""

from functools import partial
from itertools import pairwise

from elicit_widgets.dashboard.importing.role_menu import build_role_groups, get_role_name
from elicit_widgets.dashboard.importing.session import ImportSession
from elicit_widgets.formats.import_choices import PromptTopic, build_selection_key
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formats.tables.proposal import user_choices
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.ui.blocks import (
    Block,
    ControlGrid,
    GridColumn,
    HorizontalContainer,
    Menu,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

_VISIBLE_ROW_COUNT, _COLUMNS_PER_PAGE, _MAX_HEADER_ROW_OPTIONS = 6, 24, 10
_HEADING_LABELS = {
    "questions": "Questions or events",
    "levels": "Percentiles or steps",
    "experts": "Experts",
    "bins": "Bins or outcomes",
    "rounds": "Rounds",
}
_NAME_LABELS = {"experts": "Expert", "rounds": "Round"}


def _shorten_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


class MappingGrid:
    """Builds the controls that edit the mapping in `report`. `id_prefix` makes their ids unique."""

    def __init__(
        self, page: FormPage, session: ImportSession, report: TableReport, id_prefix: str
    ) -> None:
        self._page, self._session, self._report, self._id = page, session, report, id_prefix
        self._table, self._mapping = report.table, report.mapping

    def _select(self, topic: PromptTopic, index: int, value: str) -> None:
        key = build_selection_key(topic, self._table.key, self._table.columns[index].position)
        self._session.set_selection(key, value)

    def _rename_columns(self, index: int, name: str) -> None:
        """Give `name` to all the columns of one answer, or move column `index` to that answer."""
        columns = self._mapping.columns
        is_move = name.strip() and any(column.name == name.strip() for column in columns)
        for other_index, column in enumerate(columns):
            is_same_answer = (
                column.role in ("value", "rationale") and column.name == columns[index].name
            )
            if other_index == index or (is_same_answer and not is_move):
                self._select("name", other_index, name.strip() or " ")

    def _create_header_row_menu(self) -> Menu:
        sheet = self._table.sheet
        rows = dict(sheet.rows[:_MAX_HEADER_ROW_OPTIONS])
        choices = [*([number] for number in rows), *map(list, pairwise(rows)), []]
        options = {}
        for numbers in (*choices, self._table.header_rows):
            label = f"Rows {numbers[0]} and {numbers[1]}" if numbers[1:] else "No row"
            if len(numbers) == 1:
                cells = filter(None, map(cell_to_text, rows.get(numbers[0], ())))
                label = _shorten_text(f"Row {numbers[0]}: {', '.join(cells)}", 30)
            options[selected := user_choices.format_header_selection(sheet, numbers)] = label
        key = build_selection_key("header", user_choices.compute_sheet_key(sheet))
        commit = partial(self._session.set_selection, key)
        return self._page.create_menu(
            f"{self._id} header", "Headings are in", options, selected, commit
        )

    def _create_heading_type_menu(self) -> Menu:
        selected = self._mapping.headings
        options = _HEADING_LABELS if selected else {"": "Choose…"} | _HEADING_LABELS
        commit = partial(
            self._session.set_selection, build_selection_key("headings", self._table.key)
        )
        return self._page.create_menu(
            f"{self._id} headings", "Headings above numbers are", options, selected, commit
        )

    def _build_column(self, index: int) -> GridColumn:
        page, mapping, source = self._page, self._mapping, self._table.columns[index]
        column, control_id = mapping.columns[index], f"{self._id} {source.position}"
        is_queried = index in self._report.queried_columns and (
            column.role == "unassigned" or column.field in ("date", "probability")
        )
        role_menu = page.create_grouped_menu(
            f"{control_id} role",
            f"Role of {self._table.get_column_key(index)}",
            build_role_groups(column, page.study.levels, is_queried),
            "" if is_queried else get_role_name(column),
            partial(self._select, "role", index),
        )
        controls: list[Block] = [role_menu]
        if column.role in ("value", "rationale") and (
            column.name or (column.role == "value" and not mapping.find_columns("question"))
        ):
            label = _NAME_LABELS.get(mapping.headings, "Question")
            commit = partial(self._rename_columns, index)
            controls.append(page.create_field(f"{control_id} name", label, column.name, commit))
        if column.role == "value" and mapping.headings == "bins":
            commit = partial(self._select, "label", index)
            controls.append(
                page.create_field(
                    f"{control_id} label", "Bin or outcome", column.label, commit, hint="10 to 20"
                )
            )
        return GridColumn(
            _shorten_text(source.heading or source.position, 90),
            controls,
            [_shorten_text(text, 40) for text in source.texts[:_VISIBLE_ROW_COUNT]],
            "highlighted"
            if index in self._report.queried_columns
            else "muted"
            if column.role in ("unassigned", "ignored", "metadata")
            else "plain",
        )

    def _list_visible_columns(self) -> list[int]:
        """Return the indices of all columns that have cells or hold values."""
        return [
            index
            for index, column in enumerate(self._mapping.columns)
            if column.role == "value" or self._table.columns[index].distinct_texts
        ]

    @property
    def column_count(self) -> int:
        return len(self._list_visible_columns())

    def build_layout_menus(self) -> Block:
        menus: list[Block] = [self._create_header_row_menu(), self._create_heading_type_menu()]
        return HorizontalContainer(f"{self._id} layout", menus)

    def build_grid(self) -> list[Block]:
        """Return one page of columns, by default the one with the first query, and its pager."""
        indices, starts = self._list_visible_columns(), self._session.first_column_indices
        first_query = next(
            (
                position
                for position, index in enumerate(indices)
                if index in self._report.queried_columns
            ),
            0,
        )
        start = starts.setdefault(self._id, first_query // _COLUMNS_PER_PAGE * _COLUMNS_PER_PAGE)
        end = min(len(indices), start + _COLUMNS_PER_PAGE)
        row_labels = list(map(str, self._table.row_numbers[:_VISIBLE_ROW_COUNT]))
        columns = list(map(self._build_column, indices[start:end]))
        blocks: list[Block] = [
            ControlGrid(self._id, f"The first rows of {self._table.name}", row_labels, columns)
        ]
        if len(indices) > _COLUMNS_PER_PAGE:
            pager: list[Block] = [
                self._page.create_button(
                    f"{self._id} {label}",
                    label,
                    partial(starts.__setitem__, self._id, target),
                    enabled=0 <= target < len(indices),
                )
                for label, target in (
                    ("Previous columns", start - _COLUMNS_PER_PAGE),
                    ("Next columns", end),
                )
            ]
            pager.append(Text(f"Columns {start + 1} to {end} of {len(indices)}", "quiet"))
            blocks.append(HorizontalContainer(f"{self._id} pager", pager))
        return blocks
