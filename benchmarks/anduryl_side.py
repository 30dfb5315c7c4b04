"""Prints the run time and scores of Anduryl's analyses as JSON. Runs in Anduryl's environment."""

import json
import sys
import time
from pathlib import Path

import anduryl


def time_analysis(path: Path, task: str) -> dict[str, float]:
    """Run `task` on the study at `path`, and return its duration and any pool scores."""
    project = anduryl.Project()
    if path.suffix == ".json":
        project.io.load_json(path)
    else:
        project.io.load_excalibur(path, path.with_suffix(".rls"))
    start = time.perf_counter()
    if task == "robustness":
        project.calculate_item_robustness("global", 0.1, max_exclude=2, alpha=None)
        return {"seconds": time.perf_counter() - start}
    project.calculate_decision_maker("global", 0.1, "DM", alpha=None if task == "pool" else 0.0)
    return {
        "seconds": time.perf_counter() - start,
        "calibration": float(project.experts.calibration[-1]),
        "information": float(project.experts.info_real[-1]),
    }


if __name__ == "__main__":
    task, repeats, *paths = sys.argv[1:]
    runs = {path: [time_analysis(Path(path), task) for _ in range(int(repeats))] for path in paths}
    print(
        json.dumps(
            {path: min(run, key=lambda result: result["seconds"]) for path, run in runs.items()}
        )
    )
