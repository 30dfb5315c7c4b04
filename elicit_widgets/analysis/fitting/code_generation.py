"""Generation of R, Excel, Stan, PyMC and scipy code for a fit, in each one's parametrisation."""

import keyword
import math
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from elicit_widgets.formatting import round_significant
from elicit_widgets.stats.families.base import DistributionFamily
from elicit_widgets.stats.families.flexible import SmoothPiecewiseLinear
from elicit_widgets.stats.families.student import StudentTFamily
from elicit_widgets.study.values import remove_case_and_accents

LANGUAGES = {"r": "R", "excel": "Excel", "stan": "Stan", "pymc": "PyMC", "scipy": "scipy"}
_MAX_EXCEL_STRING_LENGTH = 255
# Python's keywords are in the `keyword` module. An identifier is in lower case, so R's TRUE, NULL
# and the like cannot occur, and an Excel formula has no names.
_STAN_RESERVED = """
    array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex
    complex_matrix complex_row_vector complex_vector continue corr_matrix cov_matrix data else
    export extern false fatal_error for functions fvar generated get_lp if in increment_log_prob int
    jacobian lower matrix model multiplier offset ordered parameters positive_ordered print profile
    quantities real reject repeat return row_stochastic_matrix row_vector simplex static struct
    sum_to_zero_matrix sum_to_zero_vector target then transformed true truncate tuple typedef
    unit_vector until upper var vector void while
"""
_STAN_RESERVED_SUFFIXES = ("_lupdf", "_lupmf")
_R_RESERVED = "break else for function if in next repeat while"
_PYMC_DIMENSIONS = "chain draw"
_USED_BY_GENERATED_CODE = "np pm stats model p z exp sqrt fmin fmax"
_RESERVED = frozenset(
    f"{_STAN_RESERVED} {_R_RESERVED} {_PYMC_DIMENSIONS} {_USED_BY_GENERATED_CODE}".split()
) | frozenset(keyword.kwlist)


def to_identifier(name: str) -> str:
    """Convert `name` to a variable name that is valid in all of `LANGUAGES`."""
    slug = re.sub(r"[^a-z0-9]+", "_", remove_case_and_accents(str(name))).strip("_")
    if slug.endswith(_STAN_RESERVED_SUFFIXES):
        slug += "_x"
    return slug if slug[:1].isalpha() and slug not in _RESERVED else f"x_{slug}".rstrip("_")


def _format_literal(value: float, digits: int = 15) -> str:
    """Format `value` as a literal. Large integers get ".0", since Stan's integers overflow."""
    text = f"{value:.{min(digits, 17)}g}"
    return f"{text}.0" if text.lstrip("-").isdigit() and abs(value) >= 1e9 else text


def _replace_typographic_characters(text: str) -> str:
    """Replace the typographic characters of formatted numbers in `text` with ASCII."""
    return text.replace("\u202f", "").replace("−", "-")


def add_comment(language: str, source: str, text: str) -> str:
    """Attach `text` to `source` as a comment. In Excel, N() of a string adds 0."""
    text = _replace_typographic_characters(text)
    if language == "excel":
        chunks = textwrap.wrap(text, _MAX_EXCEL_STRING_LENGTH)
        return source + "".join(f' + N("{chunk}")' for chunk in chunks)
    prefix = "// " if language == "stan" else "# "
    return f"{textwrap.fill(text, 88, initial_indent=prefix, subsequent_indent=prefix)}\n{source}"


def _simplify_signs(expression: str) -> str:
    return expression.replace("+ -", "- ").replace("- -", "+ ")


def _format_affine(variable: str, origin: float, span: float) -> str:
    """Return the expression `origin + span * variable`, without redundant terms."""
    if abs(span) != 1:
        variable = f"{_format_literal(span)} * {variable}"
    if span < 0:
        return f"{_format_literal(origin)} - {variable}"
    return f"{_format_literal(origin)} + {variable}" if origin else variable


def _render_r_script(name: str, comment: str, *body: str) -> str:
    function = body[0] if len(body) == 1 else "{\n  " + "\n  ".join(body) + "\n}"
    return f"# {comment}\nq_{name} <- function(p) {function}\n{name} <- q_{name}(runif(10000))"


def _render_scipy_script(name: str, comment: str, *body: str) -> str:
    imports = "import numpy as np\nfrom scipy import stats"
    function = f"def q_{name}(p):\n    " + "\n    ".join(body)
    draws = f"{name} = q_{name}(np.random.default_rng().random(10_000))"
    return f"{imports}\n\n# {comment}\n{function}\n\n{draws}"


def _render_stan_program(name: str, comment: str, limits: str, prior: str, value: str = "") -> str:
    """Return a Stan program. With `value`, `name` is that transform of the parameter
    `{name}_raw`.
    """
    parameter = f"{name}_raw" if value else name
    derived = f"transformed parameters {{\n  real {name} = {value};\n}}\n" if value else ""
    declared = f"parameters {{\n  real{limits} {parameter};\n}}\n"
    return f"// {comment}\n{declared}{derived}model {{\n  {parameter} ~ {prior};\n}}"


def _render_pymc_model(name: str, comment: str, variable: str, value: str = "") -> str:
    lines = [f"{name}_raw = {variable}" if value else f"{name} = {variable}"]
    if value:
        lines.append(f'{name} = pm.Deterministic("{name}", {value})')
    return f"import pymc as pm\n\n# {comment}\nwith pm.Model() as model:\n    " + "\n    ".join(
        lines
    )


class ParametricCodeFormatter(NamedTuple):
    """Formats the source code expressions of a `ParametricFit`, from a copy of its attributes.

    Attributes:
        truncation_levels: The family's cumulative probabilities at the truncation points.
        variable_bounds: The bounds of the family's variable, before `origin` and `span` apply.
    """

    family: DistributionFamily
    values: tuple[float, ...]
    origin: float
    span: float
    truncation_levels: tuple[float, float]
    variable_bounds: Sequence[float]
    digits: int

    def format_distribution_call(self, language: str, p: str = "") -> str:
        """Fill the family's code template for `language` with the parameters and the level `p`."""
        parameters = dict(zip(self.family.parameters, self.values, strict=True))
        numbers = parameters | self.family.get_fixed_parameters(*self.values)
        texts = {name: _format_literal(value, self.digits + 4) for name, value in numbers.items()}
        return self.family.code_templates[language].format(p=p, **texts)

    def format_level_expression(self, p: str) -> str:
        """Return the expression that maps the fit's level `p` to the untruncated family's level."""
        low, high = self.truncation_levels
        if self.span < 0:
            return (
                _format_affine(p, high, -1)
                if high - low == 1
                else f"{high:.12g} - {high - low:.12g} * {p}"
            )
        return _format_affine(p, round_significant(low, 12), round_significant(high - low, 12))

    def format_value_expression(self, variable: str, exp: str) -> str:
        """Return the expression that maps the family's `variable` to the question's unit."""
        if self.family.is_exponential:
            variable = f"{exp}({variable})"
        return _format_affine(variable, self.origin, self.span)

    @property
    def is_untransformed(self) -> bool:
        return (self.origin, self.span, self.family.is_exponential) == (0, 1, False)

    def with_finite_bounds(self) -> ParametricCodeFormatter:
        """Return a copy with each infinite bound replaced by an extreme quantile.

        PyMC cannot sample a t distribution that is truncated on one side only.
        """
        tail_quantiles = self.family.get_scipy_distribution().ppf(
            [1e-9, 1 - 1e-9], **self.family.to_scipy_arguments(*self.values)
        )
        bounds = [
            bound if math.isfinite(bound) else round_significant(quantile, self.digits + 4)
            for bound, quantile in zip(self.variable_bounds, tail_quantiles, strict=True)
        ]
        return self._replace(variable_bounds=bounds)

    def format_bound_arguments(self, *, only_truncating: bool) -> str:
        """Return the finite bounds as `lower=` and `upper=` arguments."""
        truncated_sides = self.truncation_levels[0] > 0, self.truncation_levels[1] < 1
        sides = zip(("lower", "upper"), self.variable_bounds, truncated_sides, strict=True)
        return ", ".join(
            f"{side}={_format_literal(bound + 0.0)}"
            for side, bound, is_truncated in sides
            if math.isfinite(bound) and (is_truncated or not only_truncating)
        )


def generate_parametric_code(
    language: str, name: str, comment: str, fit: ParametricCodeFormatter
) -> str:
    """Return code in `language` that defines the variable `name` with the distribution `fit`."""
    comment, raw = _replace_typographic_characters(comment), f"{name}_raw"
    if language == "r":
        return _render_r_script(
            name,
            comment,
            fit.format_value_expression(
                fit.format_distribution_call("r", fit.format_level_expression("p")), "exp"
            ),
        )
    if language == "excel":
        return "=" + fit.format_value_expression(
            fit.format_distribution_call("excel", fit.format_level_expression("RAND()")), "EXP"
        )
    if language == "scipy":
        arguments = fit.family.to_scipy_arguments(*fit.values).items()
        keywords = ", ".join(
            f"{key}={_format_literal(argument, fit.digits + 4)}" for key, argument in arguments
        )
        quantile = (
            f"stats.{fit.family.scipy_name}({keywords}).ppf({fit.format_level_expression('p')})"
        )
        return _render_scipy_script(
            name, comment, f"return {fit.format_value_expression(quantile, 'np.exp')}"
        )
    if language == "stan":
        limits = fit.format_bound_arguments(only_truncating=False)
        value = "" if fit.is_untransformed else fit.format_value_expression(raw, "exp")
        return _render_stan_program(
            name, comment, limits and f"<{limits}>", fit.format_distribution_call("stan"), value
        )
    kind, arguments_text = fit.format_distribution_call("pymc").split("(", 1)
    label = name if fit.is_untransformed else raw
    variable = f'pm.{kind}("{label}", {arguments_text}'
    if limits := fit.format_bound_arguments(only_truncating=True):
        if isinstance(fit.family, StudentTFamily):
            limits = fit.with_finite_bounds().format_bound_arguments(only_truncating=False)
        elif fit.family.support != "line":
            # pm.Truncated builds its transform from these limits alone, not from the support.
            limits = fit.format_bound_arguments(only_truncating=False)
        variable = f'pm.Truncated("{label}", pm.{kind}.dist({arguments_text}, {limits})'
    return _render_pymc_model(
        name,
        comment,
        variable,
        "" if fit.is_untransformed else fit.format_value_expression(raw, "pm.math.exp"),
    )


class _MathSyntax(NamedTuple):
    """One language's names for the functions and operators that a flexible curve needs."""

    sqrt: str
    exp: str
    power: str
    maximum: str
    minimum: str


_OPERATORS = {
    "r": _MathSyntax("sqrt", "exp", "^", "pmax", "pmin"),
    "excel": _MathSyntax("SQRT", "EXP", "^", "MAX", "MIN"),
    "stan": _MathSyntax("sqrt", "exp", "^", "fmax", "fmin"),
    "pymc": _MathSyntax(
        "pm.math.sqrt", "pm.math.exp", " ** ", "pm.math.maximum", "pm.math.minimum"
    ),
    "scipy": _MathSyntax("np.sqrt", "np.exp", " ** ", "np.maximum", "np.minimum"),
}


class FlexibleCodeFormatter(NamedTuple):
    """Formats the quantile function of a `FlexibleFit` as a source code expression.

    The distribution is censored where `bounds` differ from `axis_bounds`.
    """

    lines: SmoothPiecewiseLinear
    axis_bounds: tuple[float, float]
    bounds: tuple[float, float]

    def _format_uncensored_expression(self, operators: _MathSyntax, z: str) -> str:
        lines, (sqrt, exp, power, *_) = self.lines, operators
        terms = [_format_literal(lines.intercept), f"{_format_literal(lines.slope)} * {z}"]
        for bend, corner in zip(lines.coefficients.tolist(), lines.knots.tolist(), strict=True):
            offset = f"({z} - {_format_literal(corner)})" if corner else z
            rounding = _format_literal(lines.radius**2)
            terms.append(f"{_format_literal(bend)} * {sqrt}({offset}{power}2 + {rounding})")
        height, (lower, upper) = _simplify_signs(" + ".join(terms)), self.axis_bounds
        if math.isfinite(lower) and math.isfinite(upper):
            return _format_affine(
                f"{_format_literal(upper - lower)} / (1 + {exp}(-({height})))", lower, 1
            )
        if math.isfinite(lower):
            return _format_affine(f"{exp}({height})", lower, 1)
        return _format_affine(f"{exp}(-({height}))", upper, -1) if math.isfinite(upper) else height

    def format_value_expression(self, language: str, z: str) -> str:
        """Return the expression in `language` for the value at the Normal score `z`."""
        operators = _OPERATORS[language]
        value = self._format_uncensored_expression(operators, z)
        functions = operators.maximum, operators.minimum
        for function, bound, axis_bound in zip(
            functions, self.bounds, self.axis_bounds, strict=True
        ):
            if bound != axis_bound:
                value = f"{function}({_format_literal(bound)}, {value})"
        return value


def generate_flexible_code(
    language: str, name: str, comment: str, curve: FlexibleCodeFormatter
) -> str:
    """Return code in `language` that defines the variable `name` with the distribution `curve`."""
    comment, raw = _replace_typographic_characters(comment), f"{name}_raw"
    if language == "r":
        return _render_r_script(
            name, comment, "z <- qnorm(p)", curve.format_value_expression(language, "z")
        )
    if language == "excel":
        # It uses its random number more than once, so that needs a cell of its own.
        return (
            f'={curve.format_value_expression(language, "NORM.S.INV(A1)")} + N("Put =RAND() in A1")'
        )
    if language == "scipy":
        value = curve.format_value_expression(language, "z")
        return _render_scipy_script(name, comment, "z = stats.norm.ppf(p)", f"return {value}")
    if language == "stan":
        return _render_stan_program(
            name, comment, "", "std_normal()", curve.format_value_expression(language, raw)
        )
    return _render_pymc_model(
        name, comment, f'pm.Normal("{raw}")', curve.format_value_expression(language, raw)
    )
