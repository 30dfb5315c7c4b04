"""The pools on real panels, with seeds hidden: python -m benchmarks.pools DATA_DIRECTORY

scripts/populations.py describes the data.
"""

import sys

import numpy as np
import pandas as pd

import elicit_widgets as ew
from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel, SeedSubsetScorer
from elicit_widgets.stats.pool_answers import StandardizedAnswers
from elicit_widgets.stats.predictive_pool import CONSTANTS, SeedPerformance
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.study.values import DEFAULT_LEVELS
from scripts import populations
from scripts.fit_pool import Batch, PoolFitter, compute_equal_pool, predict_percentiles

SEED_COUNTS = {"0": 0, "3": 3, "5": 5, "7": 7, "All but one": sys.maxsize}


def summarize_pools(studies: list[ew.Study]) -> pd.DataFrame:
    tables = [ew.cross_validate(study) for study in studies]
    gains = [table.combined / table.combined["equal"] for table in tables]
    columns = {
        "coverage": np.mean([table.coverage for table in tables], 0),
        "loss": np.exp(np.log([table.loss for table in tables]).mean(0)),
        "combined, relative to equal": np.exp(np.log(gains).mean(0)),
    }
    return pd.DataFrame(columns, tables[0].index).round(3)


def _score_seed_count(
    panel: ClassicalModel, seed_count: int, repeats: int, random: np.random.Generator
) -> tuple[float, float]:
    """Predict each seed `repeats` times from `seed_count` others. Return coverage and log loss."""
    total = len(panel.truths)
    hidden = np.tile(np.arange(total), repeats)
    keys = random.random((len(hidden), total))
    keys[np.arange(len(hidden)), hidden] = np.inf
    subsets = keys.argsort(1).argsort(1) < min(seed_count, total - 1)
    answers = StandardizedAnswers.from_panel(panel)
    record = SeedPerformance.from_seeds(answers, panel.truths, subsets.astype(float))
    pooled = predict_percentiles([Batch(record, answers.take(hidden))], CONSTANTS)
    truths, spans = panel.truths[hidden], panel.stated_range_widths[hidden, 0]
    loss, equal_loss = (
        (compute_pinball_loss(percentiles, truths, DEFAULT_LEVELS) / spans).sum()
        for percentiles in (pooled, compute_equal_pool(panel)[hidden])
    )
    return np.mean((pooled[:, 0] <= truths) & (truths <= pooled[:, -1])), np.log(loss / equal_loss)


def compare_seed_counts(samples: list[populations.Sample], repeats: int = 20) -> pd.DataFrame:
    """Return the predictive pool's coverage and relative loss by population and seed count."""
    random = np.random.default_rng(0)
    scores = pd.DataFrame(
        [
            (sample.population, label, *_score_seed_count(sample.seeds, count, repeats, random))
            for sample in samples
            for label, count in SEED_COUNTS.items()
        ],
        columns=["population", "seeds", "coverage", "loss"],
    )
    means = scores.groupby(["population", "seeds"], sort=False).mean()
    return means.assign(loss=np.exp(means.loss)).unstack(sort=False)


def _compute_both_pools(panel: ClassicalModel) -> Array:
    """Return percentiles by (predictive or equal, question, level)."""
    scoring = SeedSubsetScorer(panel)
    return np.array(
        [
            POOLING_METHODS[name](scoring).compute_percentiles(panel)
            for name in ("predictive", "equal")
        ]
    )


def measure_duplication(studies: list[ew.Study]) -> pd.DataFrame:
    """Return how far duplicating an expert moves each pool, by (study, expert, question).

    A move is the largest change in any percentile. `predictive` and `equal` are fractions of the
    equal-weight pool's width, and `predictive, own width` is a fraction of the predictive pool's.
    """
    tables = {}
    for study_index, study in enumerate(studies):
        panel = PercentilePanel.from_state(study.state, study.settings).model
        experts = np.arange(panel.values.shape[1])
        original = _compute_both_pools(panel)
        width, equal_width = np.ptp(original, axis=2)
        for expert in experts:
            duplicated = _compute_both_pools(panel.select_experts(np.append(experts, expert)))
            move, equal_move = np.abs(duplicated - original).max(2)
            tables[study_index, expert] = pd.DataFrame({
                "equal": equal_move / equal_width,
                "predictive": move / equal_width,
                "predictive, own width": move / width,
            })  # fmt: skip
    return pd.concat(tables, names=["study", "expert", "question"])


def summarize_duplication(moves: pd.DataFrame) -> pd.DataFrame:
    by_expert = moves.groupby(["study", "expert"]).mean()
    by_study = by_expert.groupby("study").mean()
    ratios = by_study.div(by_study["equal"], axis=0)
    rows = {
        "Mean": by_study.mean(),
        "Worst expert of a study, mean": by_expert.groupby("study").max().mean(),
        "Worst expert of all": by_expert.max(),
        "Worst question of a study, median": moves.groupby("study").max().median(),
        "Worst question of all": moves.max(),
        "Ratio to equal, median study": ratios.median(),
        "Ratio to equal, worst study": ratios.max(),
        "Studies with a ratio above 2": (ratios > 2).sum(),
    }
    return pd.DataFrame(rows).T


def main(data_directory: str) -> None:
    studies = populations.load_professional_studies(data_directory)
    groups = {populations.PROFESSIONAL_PANELS: studies} | populations.load_forecaster_studies(
        data_directory
    )
    for name, panels in populations.load_forecaster_studies(
        data_directory, (0.25, 0.5, 0.75)
    ).items():
        groups[f"{name}, quartiles only"] = panels
    for name, panels in groups.items():
        print(f"{name}: {len(panels)} panels\n{summarize_pools(panels)}\n", flush=True)

    samples = populations.load_real_samples(data_directory)
    print(f"By number of seeds\n{compare_seed_counts(samples).round(3).to_string()}\n")
    duplication = summarize_duplication(measure_duplication(studies))
    print(f"With one expert duplicated\n{duplication.round(3).to_string()}\n", flush=True)

    fitting = PoolFitter(samples)
    percentiles = fitting.predict_held_out(
        {}, np.ones(len(fitting.group_ids), dtype=bool), question_groups=3
    )
    print("With constants fitted to other people and questions")
    for population, (coverage, loss) in fitting.summarize_populations(percentiles).items():
        print(f"{population:40} {coverage:.1%} {loss:.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
