"""The names under which a study stores the distribution families of `stats/families`."""

import re

from elicit_widgets.errors import validate_choice

BEST, FLEXIBLE = "best", "flexible"
FAMILIES = (
    "normal", "lognormal", "gamma", "beta", "weibull", "t", "log-t",
    "mirror-lognormal", "mirror-gamma", "mirror-weibull", "mirror-log-t", FLEXIBLE,
)  # fmt: skip


def _normalize_family_name(text: object) -> str:
    return re.sub(r"[\W_]|student", "", str(text).lower()).replace("mirrored", "mirror")


def parse_family_name(name: object, *extra_names: str) -> str:
    """Return the canonical family name for a spelling such as "Log-normal" or "student_t".

    `name` may also be "best" or one of `extra_names`. Any other value raises `InputError`.
    """
    names = (BEST, *FAMILIES, *extra_names)
    canonical = {_normalize_family_name(family): family for family in names}.get(
        _normalize_family_name(name), name
    )
    validate_choice("family", canonical, names)
    return str(canonical)
