"""Time distribution fitting against PreliZ: python -m benchmarks.fits

Both fit all eleven named families to simulated quartiles. This package's time for a study also
includes computing and fitting its pools.
"""

import json
import subprocess
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import elicit_widgets as ew
from benchmarks.peers import install_peer_environment

QUARTILES, UPPER_BOUND = (0.25, 0.5, 0.75), 1000


def measure_median_seconds(function: Callable[[], object]) -> float:
    return float(np.median(timeit.repeat(function, number=1, repeat=5)))


def simulate_study(expert_count: int, question_count: int) -> ew.Study:
    random, study = np.random.default_rng(0), ew.Study(levels=QUARTILES)
    for question in range(question_count):
        study.add_question(f"Q{question}", bounds=(0, UPPER_BOUND))
        for expert in range(expert_count):
            factors = np.exp([-random.uniform(0.1, 0.9), 0, random.uniform(0.1, 0.9)])
            study.answer(f"E{expert}", f"Q{question}", random.uniform(2, 200) * factors)
    return study


def main() -> None:
    study = simulate_study(12, 30)
    answers = study.percentiles().to_numpy().tolist()
    command = [
        install_peer_environment("preliz"),
        "-Wignore",
        Path(__file__).with_name("preliz_side.py"),
    ]
    input_json = json.dumps([UPPER_BOUND, answers])
    process = subprocess.run(
        command, input=input_json, stdout=subprocess.PIPE, text=True, check=True
    )
    preliz_times = json.loads(process.stdout.splitlines()[-1])
    fit = partial(ew.fit_distribution, levels=QUARTILES, bounds=(0, UPPER_BOUND))
    answer_seconds = np.median([measure_median_seconds(partial(fit, answer)) for answer in answers])
    study_seconds = measure_median_seconds(partial(ew.fit_distributions, study))
    print(
        f"One answer: {1e3 * answer_seconds:.2f} ms, "
        f"{np.median(preliz_times) / answer_seconds:.0f} times as quick"
    )
    print(
        f"{len(answers)} answers: {1e3 * study_seconds:.0f} ms, "
        f"{sum(preliz_times) / study_seconds:.0f} times as quick"
    )
    large_study = simulate_study(120, 30)
    print(
        f"Ten times as many: "
        f"{1e3 * measure_median_seconds(partial(ew.fit_distributions, large_study)):.0f} ms"
    )


if __name__ == "__main__":
    main()
