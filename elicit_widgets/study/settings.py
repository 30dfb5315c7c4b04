"""A study's stored analysis settings, which are the defaults of every analysis function."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import msgspec
from msgspec import field

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.study.values import parse_number

POOLING_METHOD_NAMES = ("predictive", "global", "item", "equal", "score", "quantiles", "user")
DEFAULT_POOLING, CLASSICAL_POOLING = "predictive", "global"
AUTO_WEIGHTS = "auto"  # the default pooling method, or equal weights with too few seeds
MIN_SEEDS_FOR_DEFAULT_POOLING = 5
MIN_SEED_RESPONSE_RATE = (
    0.25  # a seed counts toward that minimum only above this share of the panel
)
DEFAULT_OVERSHOOT = 0.1
CORRECTION_METHODS = ("predictive", "normal", "binormal", "multiparameter")

Weights = str | Mapping[str, float]
Alpha = float | str
Overshoot = float | Literal["auto"]


def _parse_user_weights(weights: Any) -> dict[str, float]:
    if not hasattr(weights, "items"):
        raise InputError(f"User weights map experts to numbers, and cannot be {weights!r}.")
    parsed = {
        str(expert_id): parse_number(weight, f"The weight of {expert_id}")
        for expert_id, weight in weights.items()
    }
    if min(parsed.values(), default=0) < 0:
        raise InputError("Weights cannot be negative.")
    return parsed


def _parse_alpha(alpha: Alpha) -> Alpha:
    if alpha == "optimal":
        return alpha
    if isinstance(alpha, str) or not 0 <= parse_number(alpha, "alpha") <= 1:
        raise InputError(f'alpha must be "optimal" or a number from 0 to 1, not {alpha!r}.')
    return float(alpha)


def _parse_positive(value: float, name: str, maximum: float) -> float:
    """Return the parameter `name` as a float, validating that 0 < `value` <= `maximum`."""
    if not 0 < parse_number(value, name) <= maximum:
        raise InputError(f"{name} must be above 0 and at most {maximum}, not {value}.")
    return float(value)


def _parse_overshoot(overshoot: Overshoot) -> Overshoot:
    return overshoot if overshoot == "auto" else _parse_positive(overshoot, "overshoot", 100)


class AnalysisSettings(msgspec.Struct, frozen=True):
    """A study's analysis settings. `Study.configure` sets and documents them.

    Attributes:
        weights_chosen: Whether the user chose `weights`. If not, `weights` is only the default, and
            applies once there are enough seeds. None marks a format-2 record, which does not say.
    """

    weights: str = field(name="weights", default=DEFAULT_POOLING)
    alpha: float | Literal["optimal"] = field(name="alpha", default=0.0)
    overshoot: Overshoot = field(name="overshoot", default="auto")
    power: float = field(name="power", default=1.0)
    user_weights: dict[str, float] = field(name="user_weights", default_factory=dict)
    method: str = field(name="method", default="predictive")
    show_corrected: bool = field(name="show_corrected", default=False)
    weights_chosen: bool | None = field(name="weights_chosen", default=None)

    def with_changes(
        self,
        *,
        weights: Weights | None = None,
        alpha: Alpha | None = None,
        overshoot: Overshoot | None = None,
        power: float | None = None,
        user_weights: Mapping[str, float] | None = None,
        method: str | None = None,
        show_corrected: bool | None = None,
    ) -> Self:
        """Return a copy with a validated new value for each argument that is not None."""
        changes: dict[str, Any] = {}
        if user_weights is not None:
            changes["user_weights"] = _parse_user_weights(user_weights)
        if alpha is not None:
            changes["alpha"] = _parse_alpha(alpha)
            if weights is None:  # a cutoff implies the Classical Model
                weights = CLASSICAL_POOLING if self.weights == DEFAULT_POOLING else self.weights
        if hasattr(weights, "items"):
            changes["user_weights"], weights = _parse_user_weights(weights), "user"
        if weights is not None:
            validate_choice("weights", weights, (AUTO_WEIGHTS, *POOLING_METHOD_NAMES))
            if weights != AUTO_WEIGHTS:
                changes |= {"weights": weights, "weights_chosen": True}
            elif self.weights_chosen:
                changes |= {"weights": DEFAULT_POOLING, "weights_chosen": False}
        if overshoot is not None:
            changes["overshoot"] = _parse_overshoot(overshoot)
        if power is not None:
            changes["power"] = _parse_positive(power, "power", 1)
        if method is not None:
            validate_choice("method", method, CORRECTION_METHODS)
            changes["method"] = method
        if show_corrected is not None:
            changes["show_corrected"] = bool(show_corrected)
        return msgspec.structs.replace(self, **changes)

    @property
    def overshoot_fraction(self) -> float:
        """The overshoot as a number, with `DEFAULT_OVERSHOOT` for "auto"."""
        return DEFAULT_OVERSHOOT if self.overshoot == "auto" else self.overshoot

    @property
    def weights_argument(self) -> Weights:
        """The `weights` argument for these settings: "auto", a method name or a mapping."""
        if not self.weights_chosen:
            return AUTO_WEIGHTS
        return self.user_weights if self.weights == "user" else self.weights

    def falls_back_to_equal_weights(self, seed_count: int) -> bool:
        """Return whether `weights` is only the default, and `seed_count` is too low for it."""
        return not self.weights_chosen and seed_count < MIN_SEEDS_FOR_DEFAULT_POOLING

    def resolve_pooling_method(self, seed_count: int) -> str:
        """Return the pooling method for a question kind that has `seed_count` answered seeds."""
        return "equal" if self.falls_back_to_equal_weights(seed_count) else self.weights

    def resolve_weights_argument(self, seed_count: int) -> Weights:
        """Return the pooling method's name for `seed_count` seeds, or the user's weights."""
        method = self.resolve_pooling_method(seed_count)
        return self.user_weights if method == "user" else method
