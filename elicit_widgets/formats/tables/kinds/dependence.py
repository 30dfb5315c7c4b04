"""The table codec for dependence questions."""

from elicit_widgets.formats.tables.columns import (
    QuestionFieldColumns,
    parse_id_cell,
)
from elicit_widgets.formats.tables.kinds.event import ProbabilityCodec
from elicit_widgets.study.kinds.dependence import DependenceQuestionKind


class DependenceCodec(ProbabilityCodec):
    """Writes a concordance probability, with one column for each of the two question ids."""

    kind = DependenceQuestionKind.name
    field_columns = (
        QuestionFieldColumns("between", ("between_first", "between_second"), parse_id_cell),
    )
