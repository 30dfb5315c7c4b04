"""An input widget with a percentage field and a bar for each interval of one quantity."""

from collections.abc import Sequence
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.question_views.intervals.form import build_interval_control_spec
from elicit_widgets.stats.intervals import questionnaire
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.kinds.intervals import (
    convert_spans_to_range_names,
    parse_range_probabilities,
)
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import Probabilities
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.widgets.input import StandaloneInputWidget


class IntervalInput(StandaloneInputWidget):
    """A widget that elicits the probability of each interval, with no feedback on coherence.

    Args:
        cuts: The boundaries between the intervals.
        value: Probabilities from 0 to 1 by interval name ("A", "AB", ...). As a trait, it holds the
            answered intervals in question order.
        unit: The unit of the quantity.
        ordering: The question order: "maxlog", "minlog" or "random".
        pages: A question's `layout`. It is renamed here because ipywidgets uses `layout`.
        mirror: Whether to use the mirror image of `ordering`.
        seed: The random seed for the "random" ordering.
        options: Further traits, such as `layout` and `disabled`.

    Attributes:
        order: The interval names, in question order.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapter 2.

    Examples:
        >>> import elicit_widgets as ew
        >>> widget = ew.IntervalInput([10, 20], {"A": 0.2}, unit="m")
        >>> widget.value
        {'A': 0.2}
        >>> widget.close()
    """

    @with_argument_validation
    def __init__(
        self,
        cuts: Sequence[float],
        value: Probabilities | None = None,
        *,
        unit: str = "",
        ordering: str = "maxlog",
        pages: str = "same-page",
        mirror: bool = False,
        seed: int = 0,
        **options: Any,
    ) -> None:
        question = Question("input", unit=unit, cuts=cuts, ordering=ordering, layout=pages)  # type: ignore[arg-type]
        self._interval_count = len(question.cuts) + 1
        if self._interval_count < 2:
            raise InputError("An IntervalInput needs at least one cut.")
        self.order = convert_spans_to_range_names(
            questionnaire.get_interval_order(ordering, self._interval_count, int(mirror), seed)
        )
        super().__init__(build_interval_control_spec(question, self.order), value, **options)

    def _parse_value(self, value: Any) -> Probabilities:
        probabilities = parse_range_probabilities(value or {}, self._interval_count, "value")
        return {
            name: probabilities[name] for name in self.order if probabilities.get(name) is not None
        }

    def _get_field_values(self) -> tuple[float | None, ...]:
        return tuple(self.value.get(name) for name in self.order)

    def _form_content_to_value(self, content: FormValues) -> Probabilities:
        return dict(zip(self.order, content.value, strict=False))
