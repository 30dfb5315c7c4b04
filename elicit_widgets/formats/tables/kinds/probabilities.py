"""Parses probabilities in a table: 0.2, 20%, 20 in a "percent" column, or "1 in 5"."""

import re

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formatting import round_significant
from elicit_widgets.number_parsing import ODDS, NumberParser


def parse_probability(cell: Cell, field: FieldKey, parse_number: NumberParser) -> float | None:
    """Return `cell`, from a column of the standard name `field`, as a fraction, or None."""
    if odds := ODDS.fullmatch(cell_to_text(cell)):
        if not (denominator := float(re.sub(r"\D", "", odds[2]))):
            raise InputError(f"{odds[0][:40]!r} is not a probability.")
        return float(odds[1]) / denominator
    if field == "percent":
        return (value := parse_number(cell)) and round_significant(value / 100, 15)
    if (value := parse_number(cell, fraction=True)) is not None and 1 < value <= 100:
        raise InputError(
            f"A probability is 0 to 1, not {value:g}. Write {value:g}%, or make its column a "
            f"percentage."
        )
    return value
