"""Pooling and recalibrating real forecasts of events: python -m benchmarks.events DIRECTORY

scripts/fit_events.py describes DIRECTORY.
"""

import sys
from pathlib import Path

import numpy as np

from elicit_widgets.stats.event_forecasts import pool_event_forecasts
from scripts.fit_events import (
    ECONOMISTS,
    TRUE_FALSE,
    Forecaster,
    Forecasts,
    Populations,
    compute_brier_ratio,
    create_pool,
    create_recalibration,
    draw_panels,
    fit_constants,
    load_populations,
    recalibrate_expert,
)

SEED_COUNTS = (0, 1, 3, 5, 10, 20)
PANEL_COUNT = 1000


def select_half(populations: Populations, half_index: int) -> Populations:
    """Select alternate true-or-false groups, and the economists' earlier or later quarters.

    The halves share no question. An economist who answered in both is kept only in the half
    where they answered more.
    """
    selected = {TRUE_FALSE: populations[TRUE_FALSE][half_index::2]}
    for name in ECONOMISTS:
        ((probabilities, truths),) = populations[name]
        halves = np.array_split(np.arange(len(truths)), 2)
        counts = [np.isfinite(probabilities[half]).sum(0) for half in halves]
        experts = np.argmax(counts, axis=0) == half_index
        questions = halves[half_index]
        selected[name] = [Forecasts(probabilities[questions][:, experts], truths[questions])]
    return selected


def print_ratios(
    title: str, populations: Populations, forecaster: Forecaster, expert_count: int
) -> None:
    """Print Brier ratios by seed count. Every column scores the same targets."""
    print(f"\n{title}\n\n| Seeds | {' | '.join(map(str, SEED_COUNTS))} |")
    print("|---" * (len(SEED_COUNTS) + 1) + "|")
    for name in populations:
        panels = draw_panels(populations, name, PANEL_COUNT, expert_count)
        ratios = [
            compute_brier_ratio(panels, forecaster, seed_count, max(SEED_COUNTS))
            for seed_count in SEED_COUNTS
        ]
        print(f"| {name} | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |", flush=True)


def main(directory: Path) -> None:
    populations = load_populations(directory)
    print_ratios("The pool of 12, against their mean", populations, pool_event_forecasts, 12)
    print_ratios("The pool of 4, against their mean", populations, pool_event_forecasts, 4)
    print_ratios("One expert, against their own answers", populations, recalibrate_expert, 1)
    for half_index in (0, 1):
        constants = fit_constants(select_half(populations, 1 - half_index))
        test_half = select_half(populations, half_index)
        pool = create_pool(constants.learning_rate, *constants.pool_prior)
        print(f"\nHalf {half_index + 1}, with {constants} from the other half")
        print_ratios("The pool of 12", test_half, pool, 12)
        print_ratios("One expert", test_half, create_recalibration(*constants.expert_prior), 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
