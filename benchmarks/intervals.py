"""Accuracy and speed of the interval fits on simulated panels: python -m benchmarks.intervals"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import elicit_widgets as ew
from tests.helpers import slsqp

SAT_BELIEFS = 5 * np.array([0.092, 0.416, 0.340, 0.152])  # beliefs like those of Table 2.1
CASES: dict[str, dict[str, Any]] = {
    "MaxLog": {},
    "MinLog": {"ordering": "minlog"},
    "MaxLog, SAT": {"beliefs": SAT_BELIEFS},
    "MinLog, SAT": {"beliefs": SAT_BELIEFS, "ordering": "minlog"},
    "MaxLog, even": {"beliefs": [2, 2, 2, 2]},
    "No bias": {"partition": 0, "logical": 0, "previous": 0},
    "Eq. 2.1": {"partition": 0.3, "logical": 0, "previous": 0, "multiplicative": True},
}
PANEL_COUNT = 20
fit = partial(ew.fit_intervals, intervals=4)


def measure_accuracy(seed: int, **case: Any) -> dict[str, float]:
    """Return each estimator's RMSE, and interval coverages, on one simulated panel."""
    answers, truths, biases = ew.simulate_intervals(170, seed=seed, **case)
    panel = fit(answers)
    estimates = {
        "Normalised": panel.normalised.fillna(0.25),
        "Least squares": fit(answers, method="least-squares").probabilities,
        "Posterior, one at a time": [fit([a]).probabilities.iloc[0] for a in answers],
        "Posterior, as a panel": panel.probabilities,
    }
    metrics = {
        name: 100 * np.sqrt(np.mean((np.array(estimate) - truths.to_numpy()) ** 2))
        for name, estimate in estimates.items()
    }
    low, high = panel.probability_intervals()
    runs = panel.bootstrap()
    metrics["90% intervals of probabilities cover"] = ((low <= truths) & (truths <= high)).mean(
        axis=None
    )
    metrics["90% intervals of mean biases cover"] = (
        biases.mean().between(runs.low, runs.high).mean()
    )
    return metrics | dict((panel.biases - biases).mean().add_prefix("Error of mean "))


def measure_min_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def print_timings() -> None:
    for seed in range(3):
        answers = ew.simulate_intervals(36, seed=seed).answers
        fit_least_squares = partial(fit, answers, method="least-squares", reweight=False)
        fit_slsqp = partial(slsqp.minimize_objective, fit_least_squares().design)
        print(
            f"36 respondents: least squares is "
            f"{measure_min_seconds(fit_slsqp, 1) / measure_min_seconds(fit_least_squares):.0f} "
            f"times as "
            f"quick as SLSQP, with {fit_least_squares().objective / fit_slsqp():.3f} times its "
            f"objective"
        )
    for size in (1, 170, 500, 5000):
        fit_panel = partial(fit, ew.simulate_intervals(size).answers)
        tracemalloc.start()
        result = fit_panel()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fit_seconds, least_squares_seconds = (
            measure_min_seconds(fit_panel),
            measure_min_seconds(partial(fit_panel, method="least-squares"), 1),
        )
        bootstrap_text = (
            f", 1,000 bootstraps {measure_min_seconds(result.bootstrap) / fit_seconds:.2f} fits"
            if size > 1
            else ""
        )
        print(
            f"{size}: {fit_seconds:.3f} s, {peak / 1e6:.0f} MB{bootstrap_text}; least squares "
            f"{least_squares_seconds:.3f} s"
        )


if __name__ == "__main__":
    print_timings()
    table = {
        name: pd.DataFrame([measure_accuracy(seed, **case) for seed in range(PANEL_COUNT)]).mean()
        for name, case in CASES.items()
    }
    print(
        f"RMSE in points, means of {PANEL_COUNT} panels\n{pd.DataFrame(table).round(3).to_string()}"
    )
