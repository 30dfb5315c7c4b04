"""The registry of parametric distribution families.

To add a family, add a module here, an entry in `_FAMILIES`, and its name in
`study/family_names.py`.
"""

from typing import NamedTuple

from elicit_widgets.stats.families.base import DistributionFamily
from elicit_widgets.stats.families.beta import BetaFamily
from elicit_widgets.stats.families.gamma import GammaFamily
from elicit_widgets.stats.families.log_student import LogStudentTFamily
from elicit_widgets.stats.families.lognormal import LognormalFamily
from elicit_widgets.stats.families.normal import NormalFamily
from elicit_widgets.stats.families.student import StudentTFamily
from elicit_widgets.stats.families.weibull import WeibullFamily


class FamilyVariant(NamedTuple):
    """A distribution family, optionally mirrored so that its support ends at an upper bound."""

    family: DistributionFamily
    is_mirrored: bool = False

    @property
    def name(self) -> str:
        return f"mirror-{self.family.name}" if self.is_mirrored else self.family.name

    @property
    def title(self) -> str:
        return f"{self.family.title}, mirrored" if self.is_mirrored else self.family.title


# When two families fit equally well, "best" selects the earlier one.
_FAMILIES = (
    NormalFamily(),
    LognormalFamily(),
    GammaFamily(),
    BetaFamily(),
    WeibullFamily(),
    StudentTFamily(),
    LogStudentTFamily(),
)
_MIRRORED_VARIANTS = [
    FamilyVariant(family, True) for family in _FAMILIES if family.support == "half-line"
]
FAMILY_VARIANTS = {
    variant.name: variant for variant in (*map(FamilyVariant, _FAMILIES), *_MIRRORED_VARIANTS)
}
