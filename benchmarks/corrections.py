"""Leave-one-out corrections of real people: python -m benchmarks.corrections DIRECTORY

The predictive constants in the first table are cross-validated over people and questions.
scripts/populations.py describes DIRECTORY.
"""

import sys
import time
import warnings

import numpy as np

import elicit_widgets as ew
from elicit_widgets.analysis.correction.hold_out import generate_half_splits
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.stats.predictive_correction import apply_correction
from scripts.fit_correction import OBJECTIVE_WEIGHTS, SIMULATIONS, CorrectionFitter
from scripts.populations import load_real_samples

SEED_COUNTS = (0, 1, 3, 5, 7, 10, None)


def time_hold_out() -> None:
    warnings.simplefilter("ignore", ew.CorrectionNote)
    study = ew.space_debris()
    percentiles = study.percentiles().to_numpy()
    truths = np.array([question.truth for question in study.questions.values()])
    ew.hold_out(study, splits=2)
    start = time.perf_counter()
    ew.hold_out(study)
    middle = time.perf_counter()
    for train, test in zip(*generate_half_splits(len(truths), 1000, 0), strict=True):
        for method in METHODS:
            ew.fit_correction(percentiles[train], truths[train], method=method).apply(
                percentiles[test]
            )
    batch_seconds, loop_seconds = middle - start, time.perf_counter() - middle
    print(
        f"Hold-out: {batch_seconds * 1e3:.0f} ms, {loop_seconds / batch_seconds:.0f} times as "
        f"quick as single fits"
    )


def print_seed_count_table(fitting: CorrectionFitter, draw_count: int = 10) -> None:
    """Print coverage / loss of the shipped constants, over `draw_count` choices of seeds."""
    columns = []
    for seed_count in SEED_COUNTS:
        summaries = (fitting.summarize_other_seeds(seed_count, seed) for seed in range(draw_count))
        draws = [
            fitting.summarize_populations(apply_correction(summary, fitting.assessments).values)
            for summary in summaries
        ]
        columns.append(np.mean([list(figures.values()) for figures in draws], axis=0))
    headers = ["All but one" if count is None else str(count) for count in SEED_COUNTS]
    print(f"| Seeds | {' | '.join(headers)} |\n{'|---' * (len(headers) + 1)}|")
    for population, *cells in zip(OBJECTIVE_WEIGHTS, *columns, strict=True):
        text = " | ".join(f"{coverage:.1%} / {loss:.3f}" for coverage, loss, _ in cells)
        print(f"| {population} | {text} |")


def main(directory: str) -> None:
    fitting = CorrectionFitter(load_real_samples(directory))
    answers = {"Uncorrected": fitting.assessments.values}
    for name in ("normal", "binormal", "multiparameter"):
        method = METHODS[name]
        held_out = [
            method.correct_leave_one_out(expert.assessments, expert.truths)[0]
            for expert in fitting.experts
        ]
        answers[method.title] = np.concatenate([assessments.values for assessments in held_out])
    all_rows = np.ones(len(fitting.group_ids), dtype=bool)
    answers["Predictive"] = fitting.predict_held_out({}, all_rows, question_groups=3)
    print("| Method | Population | Coverage | Loss | Harmed |\n|---|---|---|---|---|")
    for name, values in answers.items():
        for population, (coverage, loss, harmed) in fitting.summarize_populations(values).items():
            print(f"| {name} | {population} | {coverage:.1%} | {loss:.3f} | {harmed:.1%} |")
    for population in SIMULATIONS:
        print(
            f"{population}: widened "
            f"{fitting.compute_mean_widening(answers['Predictive'], population):.2f}"
        )
    print_seed_count_table(fitting)
    time_hold_out()


if __name__ == "__main__":
    main(sys.argv[1])
