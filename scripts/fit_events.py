"""Refit the event pool and the recalibration: python -m scripts.fit_events DIRECTORY

Paste the output over the constants in stats/event_forecasts.py. DIRECTORY/judgements holds
true-false.csv, recession.csv and replication.csv. The last is only measured, and never fitted.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from elicit_widgets.array_types import Array
from elicit_widgets.stats import event_forecasts
from elicit_widgets.stats.event_forecasts import EventOutcomeRows, LogSlopePrior

TRUE_FALSE = "True or false"
ECONOMISTS = ("Economists, 1 quarter ahead", "Economists, 3 quarters ahead")
REPLICATION = ("Replication, round 1", "Replication, round 2")
_WINDOW_QUARTERS = 50
_ACTIVE_EXPERT_COUNT = 24  # panels are drawn from those who answered most often in the window

# The weight of each (population, seed count) in the objective.
_POOL_WEIGHTS = {(TRUE_FALSE, 5): 0.2, (TRUE_FALSE, 20): 3.0} | {
    (population, seed_count): 0.5 for population in ECONOMISTS for seed_count in (5, 20)
}
_EXPERT_WEIGHTS = dict.fromkeys(_POOL_WEIGHTS, 1.0)
_HARM_PENALTY = 100  # of the squared excess of a Brier ratio over 1
# A narrower prior fits these populations as well, but the seeds of a new one could not overrule it.
_MIN_STANDARD_DEVIATION = 0.2
# The cost is nearly flat in the learning rate beyond this, so the smaller weighting is kept.
_MAX_CONSTANT = 4.0

Forecaster = Callable[[EventOutcomeRows, Array], Array]


class Forecasts(NamedTuple):
    """`probabilities` by (question, expert), with NaN for no answer, and each question's truth."""

    probabilities: Array
    truths: Array


class Constants(NamedTuple):
    """The fitted constants of the event pool and of the expert recalibration."""

    learning_rate: float
    pool_prior: LogSlopePrior
    expert_prior: LogSlopePrior


Populations = dict[str, list[Forecasts]]


def load_populations(directory: Path) -> Populations:
    """Read the files in `directory`. The economists' questions are in order of date."""

    def read_groups(file_name: str, group_column: str, value_column: str) -> list[Forecasts]:
        groups = []
        for _, rows in pd.read_csv(directory / "judgements" / file_name).groupby(group_column):
            table = rows.pivot_table(value_column, "question", "expert")
            truths = rows.groupby("question").truth.first()[table.index]
            groups.append(Forecasts(table.to_numpy(), truths.to_numpy(float)))
        return groups

    groups = read_groups("replication.csv", "round", "best")
    groups += read_groups("recession.csv", "panel", "probability")
    return {TRUE_FALSE: read_groups("true-false.csv", "panel", "probability")} | {
        name: [group] for name, group in zip(REPLICATION + ECONOMISTS, groups, strict=True)
    }


def draw_panels(
    populations: Populations, name: str, panel_count: int, expert_count: int = 12, seed: int = 0
) -> list[Forecasts]:
    """Draw random panels from the population `name`, each with its questions shuffled."""
    random, groups, panels = np.random.default_rng(seed), populations[name], []
    for index in range(panel_count):
        probabilities, truths = groups[index % len(groups)]
        if name in ECONOMISTS:
            window = random.integers(len(truths) - _WINDOW_QUARTERS + 1) + np.r_[:_WINDOW_QUARTERS]
            ranking = np.argsort(np.isnan(probabilities[window]).sum(0), kind="stable")
            probabilities = probabilities[np.ix_(window, ranking[:_ACTIVE_EXPERT_COUNT])]
            truths = truths[window]
        probabilities = random.permutation(probabilities, axis=1)[:, :expert_count]
        order = random.permutation(np.flatnonzero(~np.isnan(probabilities).all(1)))
        panels.append(Forecasts(probabilities[order], truths[order]))
    return panels


def recalibrate_expert(
    rows: EventOutcomeRows,
    probabilities: Array,
    prior: LogSlopePrior = event_forecasts.EXPERT_PRIOR,
) -> Array:
    """Recalibrate the only column of `probabilities` on the seeds in `rows`."""
    (forecasts,) = probabilities.T
    recalibration = event_forecasts.fit_expert_recalibration(rows, forecasts, prior)
    return recalibration.apply(rows, forecasts, event_forecasts.to_log_odds(forecasts))


def compute_brier_ratio(
    panels: list[Forecasts], forecaster: Forecaster, seed_count: int, target_start: int = 0
) -> float:
    """Return the Brier score of `forecaster` over that of the mean, summed over `panels`.

    The first `seed_count` questions are seeds. The rest are scored, from `target_start` on.
    """
    totals = np.zeros(2)
    for probabilities, truths in panels:
        indices = np.arange(len(truths))
        rows = EventOutcomeRows(indices, np.where(indices < seed_count, truths, np.nan))
        errors = np.array([forecaster(rows, probabilities), np.nanmean(probabilities, 1)]) - truths
        totals += (errors[:, max(seed_count, target_start) :] ** 2).sum(1)
    return float(totals[0] / totals[1])


def _minimize_brier_ratios(
    populations: Populations,
    weights: dict[tuple[str, int], float],
    expert_count: int,
    create_forecaster: Callable[..., Forecaster],
    start: list[float],
) -> list[float]:
    """Fit the arguments of `create_forecaster`, the last of which is a standard deviation."""
    panels = {name: draw_panels(populations, name, 300, expert_count, 1) for name, _ in weights}

    def compute_cost(values: Array) -> float:
        forecaster = create_forecaster(*values)
        ratios = np.array(
            [compute_brier_ratio(panels[name], forecaster, count) for name, count in weights]
        )
        harm = np.sum(np.maximum(ratios - 1, 0) ** 2)
        return float(ratios @ list(weights.values()) + _HARM_PENALTY * harm)

    bounds = [(None, _MAX_CONSTANT)] * (len(start) - 1) + [(_MIN_STANDARD_DEVIATION, None)]
    options = {"eps": 1e-4, "ftol": 1e-4}
    result = minimize(compute_cost, start, method="L-BFGS-B", bounds=bounds, options=options)
    return [round(value, 2) for value in result.x.tolist()]


def create_pool(learning_rate: float, *prior: float) -> Forecaster:
    return partial(
        event_forecasts.pool_event_forecasts,
        learning_rate=learning_rate,
        prior=LogSlopePrior(*prior),
    )


def create_recalibration(*prior: float) -> Forecaster:
    return partial(recalibrate_expert, prior=LogSlopePrior(*prior))


def fit_constants(populations: Populations) -> Constants:
    pool = _minimize_brier_ratios(populations, _POOL_WEIGHTS, 12, create_pool, [3, 1, 0.2])
    expert = _minimize_brier_ratios(
        populations, _EXPERT_WEIGHTS, 1, create_recalibration, [-0.3, 0.6]
    )
    return Constants(pool[0], LogSlopePrior(*pool[1:]), LogSlopePrior(*expert))


if __name__ == "__main__":
    constants = fit_constants(load_populations(Path(sys.argv[1])))
    for field_name, value in constants._asdict().items():
        print(f"{field_name.upper()} = {value}")
