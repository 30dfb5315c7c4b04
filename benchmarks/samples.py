"""Time joint sampling against independent sampling in numpy: python -m benchmarks.samples"""

import timeit
import tracemalloc

import numpy as np

import elicit_widgets as ew

SAMPLE_SIZE = 100_000


def build_dependent_study() -> ew.Study:
    """Build 100 questions: a dependence chain of 60, three groups of five shares, and a total."""
    study = ew.simulated_workshop(12, 10, 75)
    with study.transaction():
        for number in range(1, 60):
            study.add_question(f"link {number}", between=(f"T{number}", f"T{number + 1}"))
        for name in "ABC":
            study.add_grid(name, "{row}", list("vwxyz"), unit="%", bounds=(0, 100), total=100)
        for index, expert in enumerate(study.experts):
            for name, question in study.questions.items():
                if question.kind == "dependence":
                    study.answer(expert, name, 0.6 + index / 50)
                elif name[0] in "ABC":
                    study.answer(expert, name, (2 + index, 15 + index, 40 + 2 * index))
    study.add_derived("total", add=[f"T{number}" for number in range(1, 21)])
    return study


def sample_with_numpy(knot_count: int) -> list[np.ndarray]:
    random, levels = np.random.default_rng(0), np.linspace(0, 1, knot_count)
    return [np.interp(random.random(SAMPLE_SIZE), levels, levels**2) for _ in range(100)]


def main() -> None:
    study = build_dependent_study()
    tasks = {
        "numpy, 5 points": lambda: sample_with_numpy(5),
        "numpy, 60 points": lambda: sample_with_numpy(60),
        "predictive pool": lambda: ew.pool(study).sample(SAMPLE_SIZE),
        "global weights": lambda: ew.pool(study, "global").sample(SAMPLE_SIZE),
    }
    times = {name: min(timeit.repeat(task, number=1, repeat=5)) for name, task in tasks.items()}
    for name, task in tasks.items():
        tracemalloc.start()
        task()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        ratio = times[name] / times["numpy, 5 points"]
        print(f"{name:18} {times[name]:.2f} s, {ratio:.1f} times the first, {peak:.0f} MB")


if __name__ == "__main__":
    main()
