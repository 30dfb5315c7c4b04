"""An input widget with a field for each percentile, above a draggable interval bar."""

from collections.abc import Sequence
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.question_views.percentiles.form import build_percentile_control_spec
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.kinds.percentiles import find_percentile_validation_error
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import (
    DEFAULT_LEVELS,
    parse_iterable_as_tuple,
    parse_levels,
    parse_number,
)
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.widgets.input import StandaloneInputWidget


class PercentileInput(StandaloneInputWidget):
    """A widget that elicits the percentiles of one quantity.

    Args:
        value: The percentiles, lowest first. As a trait, it is None until the fields hold strictly
            increasing numbers within `bounds`.
        unit: The unit of the quantity.
        scale: "linear" or "log".
        bounds: The lower and upper bounds of the quantity, with None for no bound.
        levels: The cumulative probabilities of the percentiles.
        options: Further traits, such as `layout` and `disabled`.

    Examples:
        >>> import elicit_widgets as ew
        >>> widget = ew.PercentileInput((3, 10, 40), unit="m", scale="log")
        >>> widget.value
        (3.0, 10.0, 40.0)
        >>> widget.close()
    """

    @with_argument_validation
    def __init__(
        self,
        value: Sequence[float] | None = None,
        *,
        unit: str = "",
        scale: str = "linear",
        bounds: tuple[float | None, float | None] = (None, None),
        levels: Sequence[float] = DEFAULT_LEVELS,
        **options: Any,
    ) -> None:
        self._question = Question("input", unit=unit, scale=scale, bounds=bounds)
        self._levels = parse_levels(levels)
        super().__init__(
            build_percentile_control_spec(self._question, self._levels), value, **options
        )

    def _parse_value(self, value: Any) -> tuple[float, ...] | None:
        if value is None:
            return None
        values = tuple(
            parse_number(item, "A percentile") for item in parse_iterable_as_tuple(value, "value")
        )
        if len(values) != len(self._levels):
            raise InputError(f"value needs {len(self._levels)} percentiles, not {len(values)}.")
        if problem := find_percentile_validation_error(values, self._question, self._levels):
            raise InputError(f"In value, {problem}.")
        return values

    def _get_field_values(self) -> tuple[float | None, ...]:
        return self.value or ()

    def _form_content_to_value(self, content: FormValues) -> Sequence[float | None] | None:
        return content.value if content.finished else None
