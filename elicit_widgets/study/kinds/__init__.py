"""The question kinds, which define the format and validation of questions and answers."""

from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.study.kinds.dependence import DependenceQuestionKind
from elicit_widgets.study.kinds.event import EventQuestionKind, StatementQuestionKind
from elicit_widgets.study.kinds.four_step import FourStepQuestionKind
from elicit_widgets.study.kinds.histogram import HistogramQuestionKind
from elicit_widgets.study.kinds.intervals import IntervalQuestionKind
from elicit_widgets.study.kinds.percentiles import PercentileQuestionKind
from elicit_widgets.study.kinds.roulette import RouletteQuestionKind

KINDS: dict[str, QuestionKind] = {
    kind.name: kind
    for kind in (
        PercentileQuestionKind(),
        IntervalQuestionKind(),
        RouletteQuestionKind(),
        HistogramQuestionKind(),
        FourStepQuestionKind(),
        EventQuestionKind(),
        StatementQuestionKind(),
        DependenceQuestionKind(),
    )
}
DEFAULT_KIND = PercentileQuestionKind.name
