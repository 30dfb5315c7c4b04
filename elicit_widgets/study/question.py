"""The `Question` class, which delegates its kind-specific fields to the kind's spec."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, Self, cast

import msgspec

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formatting import truncate_text
from elicit_widgets.study.keyword_errors import build_unknown_keyword_error
from elicit_widgets.study.kinds import DEFAULT_KIND, KINDS
from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.study.kinds.fields import QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import (
    OptionalBounds,
    convert_unit_value,
    normalize_id,
    parse_bounds,
    parse_id,
    parse_text,
)

SIGNS = ("any", "positive")
FROM_SPEC = sentinel("FROM_SPEC")
_COMMON_DEFAULTS: dict[str, Any] = {
    "id": "",
    "text": "",
    "unit": "",
    "scale": "linear",
    "bounds": (None, None),
    "truth": None,
    "kind": "",
    "sign": None,
    "title": "",
    "section": "",
    "background": "",
}


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Question(QuestionFields):
    """An immutable, validated question about one uncertain quantity or event.

    `Study.add_question` creates one and documents each field. Every field of a registered kind's
    spec is a keyword and an attribute. If it is omitted, it has its value in `spec`, or else its
    default. The fields of other kinds always have their defaults.

    Examples:
        >>> import elicit_widgets as ew
        >>> question = ew.Study().add_question("depth", unit="m", truth=12.5)
        >>> question.kind, question.unit, question.truth
        ('percentiles', 'm', 12.5)
    """

    def _build_kind_options(self) -> QuestionKindOptions:
        """Return the fields of this question's kind, as an instance of the kind's spec."""
        return self.get_kind_options(self.kind_definition.spec)

    # A computed dataclass field, so that `dataclasses.replace` copies every field of the spec.
    spec: QuestionKindOptions = cast(QuestionKindOptions, property(_build_kind_options))  # noqa: RUF009

    def __init__(
        self,
        id: str,
        text: str = "",
        unit: str = "",
        scale: str = "linear",
        bounds: OptionalBounds = (None, None),
        truth: Any = None,
        intrinsic_range: OptionalBounds | FROM_SPEC = FROM_SPEC,
        overshoot: OptionalBounds | FROM_SPEC = FROM_SPEC,
        cuts: tuple[float, ...] | FROM_SPEC = FROM_SPEC,
        ordering: str | FROM_SPEC = FROM_SPEC,
        layout: str | FROM_SPEC = FROM_SPEC,
        kind: str = "",
        sign: str | None = None,
        title: str = "",
        section: str = "",
        background: str = "",
        count: bool | FROM_SPEC = FROM_SPEC,
        outcomes: tuple[str, ...] | FROM_SPEC = FROM_SPEC,
        between: tuple[str, str] | FROM_SPEC = FROM_SPEC,
        *,
        spec: QuestionKindOptions | None = None,
        **kind_fields: Any,
    ) -> None:
        arguments, spec_defaults = locals() | kind_fields, _collect_option_defaults(*KINDS.values())
        for name in kind_fields:
            if name not in spec_defaults:
                field_names = list(_collect_field_defaults(*KINDS.values()))
                raise build_unknown_keyword_error(name, field_names, "A question")
        values = vars(self)
        values.update(_collect_field_defaults(*KINDS.values()))
        if spec is not None:
            values.update(msgspec.structs.asdict(spec))
        for name in values:
            if (value := arguments.get(name, FROM_SPEC)) is not FROM_SPEC:
                values[name] = value
        self._validate_and_normalize_fields(spec_defaults)

    def _validate_and_normalize_fields(self, spec_defaults: dict[str, Any]) -> None:
        """Validate and normalize the fields, and reset those of other kinds to `spec_defaults`."""
        label = f"question {self.id!r}"
        validate_choice(f"The scale of {label}", self.scale, ("linear", "log"))
        if self.count not in (False, True):
            raise InputError(
                f"Whether {label} is a count must be True or False, not {self.count!r}."
            )
        if self.sign is not None:
            validate_choice(f"The sign of {label}", self.sign, SIGNS)
        vars(self).update(
            id=parse_id(self.id, "a question"),
            kind=self._resolve_kind(),
            text=parse_text(self.text, f"The text of {label}"),
            unit=parse_text(self.unit, f"The unit of {label}"),
            title=parse_text(self.title, f"The title of {label}"),
            section=normalize_id(parse_text(self.section, f"The section of {label}")),
            background=parse_text(self.background, f"The background of {label}"),
            bounds=parse_bounds(self.bounds, f"The bounds of {label}"),
            count=bool(self.count),
        )
        lower, upper = self.limits
        if (self.log or self.sign == "positive") and upper <= 0:
            raise InputError(f"The bounds of {label} leave no positive value.")
        if self.sign == "any" and (self.log or lower >= 0):
            conflict = "a log scale" if self.log else "a count" if self.count else "its lower bound"
            raise InputError(f"Question {self.id!r} can be negative, which {conflict} rules out.")
        vars(self).update(spec_defaults | self.kind_definition.parse_kind_options(self))
        if self.truth is not None:
            vars(self)["truth"] = self.kind_definition.parse_truth(self)

    def _resolve_kind(self) -> str:
        """Return the explicit `kind`, or else the kind that a field such as `cuts` implies."""
        implied = [
            kind
            for kind in KINDS.values()
            if kind.implied_by and _has_nonempty_value(getattr(self, kind.implied_by))
        ]
        if not self.kind:
            return implied[0].name if implied else DEFAULT_KIND
        validate_choice(f"The kind of question {self.id!r}", self.kind, KINDS)
        for other in implied:
            if other.implied_by not in KINDS[self.kind].spec.__struct_fields__:
                raise InputError(f"A question of {self.kind} has no {other.implied_by}.")
        return self.kind

    @classmethod
    def from_fields_without_validation(cls, **values: Any) -> Self:
        """Create a question from stored `values` without validation, so old files still open."""
        question = object.__new__(cls)
        vars(question).update(_collect_field_defaults(*KINDS.values()) | values)
        return question

    @property
    def field_values(self) -> dict[str, Any]:
        """The fields by name, as keyword arguments for `Study.add_question`."""
        values, defaults = vars(self), _collect_field_defaults(*KINDS.values())
        return {name: values.get(name, default) for name, default in defaults.items()}

    def _get_comparison_key(self) -> tuple[Any, ...]:
        return _create_field_getter(KINDS[self.kind])(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Question):
            return NotImplemented
        return self is other or self._get_comparison_key() == other._get_comparison_key()

    def __hash__(self) -> int:
        return hash(self._get_comparison_key())

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.field_values.items())
        return f"Question({arguments})"

    def with_share_range(self, share_range: tuple[float, float]) -> Self:
        """Return a copy that is restricted to the `share_range` that its group's total allows."""
        if share_range == self.share_range:
            return self
        return self.from_fields_without_validation(**self.field_values, share_range=share_range)

    @property
    def kind_definition(self) -> QuestionKind:
        return KINDS[self.kind]

    @property
    def is_seed(self) -> bool:
        return self.truth is not None

    @property
    def is_percentile_seed(self) -> bool:
        return self.is_seed and self.kind_definition.gives_percentiles

    @property
    def is_fraction(self) -> bool:
        """Whether the value is a fraction from 0 to 1, so that the input "12%" means 0.12."""
        return self.limits[1] <= 1 and "%" not in self.unit

    @property
    def wording(self) -> str:
        """The text that experts read: `text`, or else `title`, or else the kind's default."""
        return self.text or self.title or self.kind_definition.get_default_wording(self)

    @property
    def label(self) -> str:
        """The id and any title, for menus."""
        return f"{self.id}: {self.title}" if self.title else self.id

    @property
    def caption(self) -> str:
        """The id with the title, or with the start of `text` if there is no title."""
        description = self.title or truncate_text(self.text, 60)
        return f"{self.id}: {description}" if description else self.id

    def to_percentile_question(self) -> Self:
        """Return this question as a percentile question, or itself if it has no percentiles."""
        if self.kind_definition.takes_percentiles or not self.kind_definition.gives_percentiles:
            return self
        return self.from_fields_without_validation(
            **vars(self)
            | _collect_option_defaults(*KINDS.values())
            | {"kind": DEFAULT_KIND, "count": self.count}
        )

    def get_unit_converted_fields(self, factor: float) -> dict[str, Any]:
        """Return the fields that depend on the unit, by name, multiplied by `factor`."""
        if not self.kind_definition.is_quantity:
            return {}
        if self.count and factor != 1:
            raise InputError(
                f"Question {self.id!r} is a count, whose whole numbers cannot be scaled."
            )
        bounds = tuple(convert_unit_value(bound, factor) for bound in self.bounds)
        common = {"bounds": bounds, "truth": convert_unit_value(self.truth, factor)}
        return common | self.kind_definition.convert_options_unit(self, factor)

    def fingerprint(self, levels: Sequence[float]) -> str:
        """Return a hash of what the expert is asked at the percentile `levels`.

        The truth is left out, because it could be recovered from the hash by brute force.
        Answer files hold this hash, so its computation must never change.
        """
        content = (
            self.text,
            self.unit,
            self.scale,
            self.bounds,
            self.kind_definition.get_answer_schema(self, levels),
        )
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _has_nonempty_value(value: Any) -> bool:
    if not hasattr(value, "__len__"):
        return value is not None
    return any(item not in (None, "") for item in value)


@cache
def _collect_option_defaults(*kinds: QuestionKind) -> dict[str, Any]:
    """Return the default of each field that the spec of one of `kinds` declares, by name."""
    return {
        name: default
        for kind in kinds
        for name, default in msgspec.structs.asdict(kind.spec()).items()
    }


@cache
def _collect_field_defaults(*kinds: QuestionKind) -> dict[str, Any]:
    """Return the defaults of the common fields and of the fields of `kinds`, by name."""
    return _COMMON_DEFAULTS | _collect_option_defaults(*kinds)


@cache
def _create_field_getter(kind: QuestionKind) -> Callable[[Question], tuple[Any, ...]]:
    """Return a function that reads the common fields of a question, and those of `kind`."""
    getter: Callable[[Question], Any] = attrgetter(*_COMMON_DEFAULTS, *kind.spec.__struct_fields__)
    return getter
