"""The registry of table codecs, which read and write the cells of each question kind."""

from functools import cache

from elicit_widgets.formats.tables.columns import COMMON_COLUMNS, KIND_COLUMN, QuestionFieldColumns
from elicit_widgets.formats.tables.kinds.base import TableAnswer, TableCodec
from elicit_widgets.formats.tables.kinds.dependence import DependenceCodec
from elicit_widgets.formats.tables.kinds.event import EventCodec, StatementCodec
from elicit_widgets.formats.tables.kinds.four_step import FourStepCodec
from elicit_widgets.formats.tables.kinds.histogram import HistogramCodec
from elicit_widgets.formats.tables.kinds.intervals import IntervalCodec
from elicit_widgets.formats.tables.kinds.percentiles import PercentileCodec
from elicit_widgets.formats.tables.kinds.roulette import RouletteCodec
from elicit_widgets.study.kinds import DEFAULT_KIND

# An answer is parsed by the first codec that matches it, or else by the default kind's codec.
CODECS: dict[str, TableCodec] = {
    codec.kind: codec
    for codec in (
        PercentileCodec(),
        RouletteCodec(),
        HistogramCodec(),
        IntervalCodec(),
        FourStepCodec(),
        EventCodec(),
        StatementCodec(),
        DependenceCodec(),
    )
}


def find_codec(answer: TableAnswer) -> TableCodec:
    """Return the first codec that matches `answer`, or else the default kind's codec."""
    has_named_cells = answer.parts or not all(isinstance(key, float) for key in answer.cells)
    matches = (codec for codec in CODECS.values() if codec.matches_answer(answer))
    return (has_named_cells and next(matches, None)) or CODECS[DEFAULT_KIND]


def get_columns_by_field() -> dict[str, QuestionFieldColumns]:
    """Return the columns of every field of `Question` except `id`, by field name."""
    return _build_column_lookups(*CODECS.values())[0]


def get_fields_by_column_name() -> dict[str, QuestionFieldColumns]:
    """Return, for each column name, the `Question` field that it stores and its cell parser."""
    return _build_column_lookups(*CODECS.values())[1]


@cache
def _build_column_lookups(
    *codecs: TableCodec,
) -> tuple[dict[str, QuestionFieldColumns], dict[str, QuestionFieldColumns]]:
    """Return the column definitions of all question fields, by field and by column name."""
    kind_columns = [columns for codec in codecs for columns in codec.field_columns]
    by_field = {columns.field: columns for columns in (*COMMON_COLUMNS, KIND_COLUMN, *kind_columns)}
    return by_field, {name: columns for columns in by_field.values() for name in columns.names}
