"""Reshapes a mapped table to one long form, which has a row for each value."""

from typing import NamedTuple

lazy import pandas as pd

from elicit_widgets.formats.tables.cells import Cell
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.levels import map_labels_to_fields
from elicit_widgets.formats.tables.mapping import LABELLED_FIELDS, TableMapping
from elicit_widgets.formats.tables.table import Table


class LongValue(NamedTuple):
    """One value with its keys. Each answer has at least one, which may be empty.

    Attributes:
        name: The question, expert or round that the value's heading names.
        field: A percentile level or a standard column name. It is "value" if `label` is no level.
        label: The bin, range or outcome, or the level as its cell has it.
        label_column: The field of the column that has `label`, or "" if the heading has it.
    """

    row_index: int
    name: str
    field: FieldKey
    label: str
    label_column: str
    cell: Cell


def _list_row_labels(table: Table, mapping: TableMapping) -> list[tuple[str, str]]:
    """Return the label of each row, with the field of the first level column that has one."""
    labels = [("", "")] * len(table.row_numbers)
    texts = {
        str(mapping.columns[index].field): table.columns[index].texts
        for index in mapping.find_columns("level")
    }
    if "bin_low" in texts or "bin_high" in texts:
        lows, highs = (texts.pop(field, [""] * len(labels)) for field in ("bin_low", "bin_high"))
        texts["bin"] = [
            (low or high) and f"({low or '-inf'}; {high or 'inf'}]"
            for low, high in zip(lows, highs, strict=True)
        ]
    for field, column in reversed(texts.items()):
        labels = [
            (text, field) if text else label for text, label in zip(column, labels, strict=True)
        ]
    return labels


def reshape_to_long_form(table: Table, mapping: TableMapping) -> list[LongValue]:
    """Return the values of `table` in row order, with an empty one for each blank answer."""
    indices, columns = mapping.find_columns("value"), mapping.columns
    if not indices:
        return []
    # An empty cell is kept in one column of each answer, and under the heading of each bin.
    ranked = sorted(
        indices,
        key=lambda index: [*LABELLED_FIELDS, columns[index].field].index(columns[index].field),
    )
    anchors = {columns[index].name: index for index in reversed(ranked)}
    kept_blanks = [*anchors.values(), *(index for index in indices if columns[index].label)]
    cells = pd.DataFrame({index: table.columns[index].cells for index in indices}, dtype=object)
    long = cells.melt(var_name="column", value_name="cell", ignore_index=False)
    long = long[(long["cell"] != "") | long["column"].isin(kept_blanks)].sort_index(kind="stable")
    row_labels = _list_row_labels(table, mapping)
    label_fields = map_labels_to_fields(
        {text: None for text, field in row_labels if field == "level"}
    )
    values = []
    for row_index, index, cell in zip(
        long.index.tolist(), long["column"].tolist(), long["cell"].tolist(), strict=True
    ):
        column = columns[index]
        field, (label, label_column) = column.field, (column.label, "")
        if not label and field in LABELLED_FIELDS:
            label, label_column = row_labels[row_index]
            field = label_fields.get(label, field) if field == "value" else field
        values.append(LongValue(row_index, column.name, field, label, label_column, cell))
    return values
