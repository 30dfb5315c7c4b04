"""Simulation of interval surveys, and analysis of variance across their designs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elicit_widgets.analysis.intervals import (
    MAX_RESPONDENTS,
    fit_intervals,
    get_interval_answers,
    list_interval_questions,
    validate_interval_count,
)
from elicit_widgets.errors import InputError, validate_choice, validate_count
from elicit_widgets.stats.intervals import questionnaire
from elicit_widgets.stats.intervals.anova import compute_two_way_anova
from elicit_widgets.stats.intervals.design import BIASES
from elicit_widgets.stats.intervals.simulate import simulate_answers
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.kinds.intervals import (
    INTERVAL_LETTERS,
    ORDERINGS,
    convert_range_names_to_spans,
    convert_spans_to_range_names,
)
from elicit_widgets.study.study import Study


class SimulatedIntervalSurvey(NamedTuple):
    """Simulated answers, with the probabilities and biases behind them."""

    answers: list[dict[str, float]]
    probabilities: pd.DataFrame
    biases: pd.DataFrame


@with_argument_validation
def simulate_intervals(
    respondents: int = 170,
    intervals: int = 4,
    *,
    ordering: str = "maxlog",
    partition: float = 0.12,
    logical: float = 0.26,
    previous: float = 0.10,
    alike: float | None = 4.0,
    noise: float | tuple[float, float] = (0.03, 0.10),
    beliefs: Sequence[float] | None = None,
    multiplicative: bool = False,
    seed: int = 0,
) -> SimulatedIntervalSurvey:
    """Simulate a panel's interval probabilities, with half of the panel in the mirrored order.

    Args:
        respondents: The number of respondents.
        intervals: The number of elementary intervals.
        ordering: "maxlog", "minlog" or "random".
        partition, logical, previous: The means of the three biases.
        alike: The concentration of the biases' Dirichlet. With None, everyone has the mean biases.
        noise: Each respondent's standard deviation, or the range of its uniform distribution.
        beliefs: The Dirichlet parameters of the true probabilities. Defaults to all ones.
        multiplicative: Whether partition dependence follows eq. 2.1.
        seed: The seed of numpy's random generator.

    Returns:
        The simulated `answers`, and the `probabilities` and `biases` that generated them.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, eq. 2.11.

    Examples:
        >>> import elicit_widgets as ew
        >>> list(ew.simulate_intervals(2, 3).answers[1])
        ['C', 'B', 'BC', 'A', 'AB']
    """
    validate_count("respondents", respondents, MAX_RESPONDENTS)
    validate_interval_count(intervals)
    validate_choice("ordering", ordering, ORDERINGS)
    means = np.array([partition, logical, previous, 1 - partition - logical - previous]).round(12)
    shape = np.ones(intervals) if beliefs is None else np.asarray(beliefs, dtype=float)
    if not (means >= 0).all() or not np.min(noise) >= 0 or not (alike is None or alike > 0):
        raise InputError(
            "Biases, noise and alike cannot be negative, and the biases sum to 1 at most."
        )
    if shape.shape != (intervals,) or not (shape > 0).all():
        raise InputError(f"beliefs must be {intervals} positive numbers.")
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(shape, respondents)
    biases = np.tile(means, (respondents, 1))
    if alike is not None:
        biases[:, means > 0] = rng.dirichlet(alike * means[means > 0], respondents)
    orders = [
        questionnaire.get_interval_order(ordering, intervals, respondent, seed)
        for respondent in range(respondents)
    ]
    noise_scales = rng.uniform(np.min(noise), np.max(noise), (respondents, 1))
    errors = noise_scales * rng.normal(size=(respondents, len(orders[0])))
    responses = simulate_answers(
        orders, probabilities, biases[:, :3], errors, multiplicative
    ).tolist()
    return SimulatedIntervalSurvey(
        [
            dict(zip(convert_spans_to_range_names(order), row, strict=True))
            for order, row in zip(orders, responses, strict=True)
        ],
        pd.DataFrame(probabilities, columns=list(INTERVAL_LETTERS[:intervals])),
        pd.DataFrame(biases[:, :3], columns=list(BIASES)),
    )


def _fit_biases_by_condition(study: Study) -> pd.DataFrame:
    """Fit least-squares biases separately for each question, ordering and layout."""
    state, parts = study.get_current_state(), []
    for question in list_interval_questions(state):
        n = len(question.cuts) + 1
        cells: dict[tuple[str, str], list[Mapping[str, float]]] = {}
        for answer in get_interval_answers(state, question.id).values():
            condition = (
                questionnaire.identify_ordering(convert_range_names_to_spans(answer.value), n),
                answer.layout,
            )
            cells.setdefault(condition, []).append(answer.value)
        for (ordering, layout), answers in cells.items():
            fit = fit_intervals(answers, intervals=n, method="least-squares")
            parts.append(fit.biases.assign(ordering=ordering, layout=layout))
    return pd.concat(parts) if parts else pd.DataFrame(columns=[*BIASES, "ordering", "layout"])


@with_argument_validation
def bias_anova(source: Study | pd.DataFrame) -> pd.DataFrame:
    """Test whether the ordering and the page layout affect the biases.

    Args:
        source: A study, or a fit's `biases` with the columns `ordering` and `layout` added.

    Returns:
        A two-way analysis of variance, indexed by (bias, effect).

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, Tables 2.5 to 2.7.

    Examples:
        >>> import elicit_widgets as ew
        >>> biases = ew.simulate_intervals(8).biases
        >>> biases["ordering"] = ["maxlog", "minlog"] * 4
        >>> biases["layout"] = ["single"] * 4 + ["multiple"] * 4
        >>> list(ew.bias_anova(biases))
        ['df', 'sum_sq', 'mean_sq', 'F', 'p']
    """
    table = _fit_biases_by_condition(source) if isinstance(source, Study) else source
    if missing := [name for name in (*BIASES, "ordering", "layout") if name not in table]:
        raise InputError(f"The table lacks the columns {missing}.")
    factors = [pd.factorize(table[name])[0] for name in ("ordering", "layout")]
    if not 1 < len(set(zip(*factors, strict=True))) < len(table):
        raise InputError("The analysis needs two orderings or layouts, and more answers than that.")
    rows = [compute_two_way_anova(table[bias].to_numpy(float), *factors) for bias in BIASES]
    effects = ["ordering", "layout", "ordering × layout", "residuals"]
    index = pd.MultiIndex.from_product([BIASES, effects], names=["bias", "effect"])
    return pd.DataFrame(np.concatenate(rows), index, ["df", "sum_sq", "mean_sq", "F", "p"])
