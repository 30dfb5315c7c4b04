"""Check Anduryl's scores of exported files: python -m benchmarks.interchange DIRECTORY"""

import sys
import tempfile
from pathlib import Path

import elicit_widgets as ew
from benchmarks.peers import read_excalibur_studies, run_anduryl
from elicit_widgets.report.study_export import save_study
from tests.helpers.panels import create_random_study


def main(directory: str) -> None:
    studies = read_excalibur_studies(directory) | {"simulated": create_random_study(0)}
    with tempfile.TemporaryDirectory() as temp_directory:
        for suffix in (".dtt", ".json"):
            paths = [Path(temp_directory, name + suffix) for name in studies]
            for study, path in zip(studies.values(), paths, strict=True):
                save_study(study, path)
            differing = []
            for path, anduryl_scores in run_anduryl("scores", 1, paths).items():
                pool = ew.pool(studies[Path(path).stem])
                if any(
                    abs(getattr(pool, score) - anduryl_scores[score]) > 1e-3
                    for score in ("calibration", "information")
                ):
                    differing.append(Path(path).stem)
            print(f"{suffix}: {len(paths) - len(differing)} of {len(paths)} agree, not {differing}")


if __name__ == "__main__":
    main(sys.argv[1])
