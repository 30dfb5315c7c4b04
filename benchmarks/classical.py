"""Time the Classical Model against Anduryl: python -m benchmarks.classical DIRECTORY

Each run gets a freshly read study, and reading is not timed for either package.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import elicit_widgets as ew
from benchmarks.peers import run_anduryl

TASKS: dict[str, tuple[int, Callable[[ew.Study], object]]] = {
    "pool": (7, lambda study: ew.pool(study, "global", "optimal").percentiles),
    "robustness": (2, lambda study: ew.robustness(study, "questions", 2, "global", "optimal")),
}


def time_analysis(analysis: Callable[[ew.Study], object], path: Path) -> float:
    """Return the seconds that `analysis` takes on the study at `path`, excluding reading."""
    study = ew.read(path)
    start = time.perf_counter()
    analysis(study)
    return time.perf_counter() - start


def main(directory: str) -> None:
    warnings.simplefilter("ignore", ew.FileNote)
    paths = sorted(Path(directory).glob("*.dtt"))
    for task, (repeats, analysis) in TASKS.items():
        time_analysis(analysis, paths[0])  # warm up the lazy imports
        anduryl_times = [run["seconds"] for run in run_anduryl(task, repeats, paths).values()]
        package_times = [
            min(time_analysis(analysis, path) for _ in range(repeats)) for path in paths
        ]
        ratios = sorted(
            zip(
                map(float.__truediv__, anduryl_times, package_times, strict=True),
                paths,
                strict=True,
            )
        )
        print(
            f"{task}: Anduryl {sum(anduryl_times):.2f} s, ours {sum(package_times):.3f} s, "
            f"{sum(anduryl_times) / sum(package_times):.0f} times as quick. By study: median "
            f"{statistics.median(ratio for ratio, _ in ratios):.0f}, least {ratios[0][0]:.1f} "
            f"({ratios[0][1].stem}), most {ratios[-1][0]:.0f} ({ratios[-1][1].stem})"
        )


if __name__ == "__main__":
    main(sys.argv[1])
