"""The panels that the predictive constants are fitted to.

The data directory holds EXCALIBUR pairs in studies/excalibur, and forecasts.csv and epidemic.csv in
judgements. Both have the columns panel, expert, question, p5, p50, p95 and truth. forecasts.csv
also has p25 and p75.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

import elicit_widgets as ew
from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel
from elicit_widgets.study.values import DEFAULT_LEVELS

PROFESSIONAL_PANELS = "Professional panels"
_GROUPS = {
    "public": "Public forecasters",
    "superforecasters": "Superforecasters",
    "epidemic": "Epidemic forecasters",
}


class Sample(NamedTuple):
    """One panel's seed answers.

    Attributes:
        group_id: The panel's index in its population. Panels of the same people share an id.
        question_ids: An id for each question that other panels also answered, or else −1.
    """

    population: str
    seeds: ClassicalModel
    group_id: int
    question_ids: Array

    def select_experts(self, experts: Array, population: str) -> Sample:
        is_answered = self.seeds.answered_mask[:, experts].any(1)
        seeds = self.seeds.select_experts(experts)
        return Sample(population, seeds, self.group_id, self.question_ids[is_answered])


def _create_sample(
    population: str, study: ew.Study, group_id: int, shared_question_ids: list[str]
) -> Sample:
    panel = PercentilePanel.from_state(study.state, study.settings)
    question_ids = np.array(
        [
            shared_question_ids.index(question_id) if shared_question_ids else -1
            for question_id in panel.seed_ids
        ]
    )
    return Sample(population, panel.model.seed_submodel, group_id, question_ids)


def load_professional_studies(directory: str | Path) -> list[ew.Study]:
    """Read the EXCALIBUR studies in `directory` that elicit the 5th and 95th percentiles."""
    with warnings.catch_warnings(action="ignore", category=ew.FileNote):
        studies = [
            ew.read(path) for path in sorted(Path(directory).glob("studies/excalibur/*.dtt"))
        ]
    return [study for study in studies if study.levels[0] == DEFAULT_LEVELS[0]]


def load_forecaster_studies(
    directory: str | Path, levels: tuple[float, ...] = DEFAULT_LEVELS
) -> dict[str, list[ew.Study]]:
    """Return each group's panels twice: with all questions on a linear scale, and on a log
    scale.
    """
    paths = [Path(directory) / "judgements" / name for name in ("forecasts.csv", "epidemic.csv")]
    columns = [f"p{round(100 * level)}" for level in levels]
    table = pd.concat(map(pd.read_csv, paths)).dropna(subset=columns)
    studies: dict[str, list[ew.Study]] = {}
    for scale in ("linear", "log"):
        for name, rows in table.groupby("panel", sort=False):
            study = ew.Study(levels=levels)
            with study.transaction():
                for question, truth in rows.groupby("question").truth.first().items():
                    study.add_question(question, scale=scale, truth=truth)
                for expert, question, *values in rows[["expert", "question", *columns]].to_numpy():
                    study.answer(expert, question, values)
            studies.setdefault(f"{_GROUPS[name.split()[0]]}, {scale}", []).append(study)
    return studies


def load_real_samples(directory: str | Path) -> list[Sample]:
    samples = [
        _create_sample(PROFESSIONAL_PANELS, study, index, [])
        for index, study in enumerate(load_professional_studies(directory))
    ]
    for population, panels in load_forecaster_studies(directory).items():
        shared_question_ids = sorted(
            {question_id for study in panels for question_id in study.questions}
        )
        # The epidemic panels are the same people at two horizons, so no fold may separate them.
        is_single_group = population.startswith(_GROUPS["epidemic"])
        samples += [
            _create_sample(population, study, 0 if is_single_group else index, shared_question_ids)
            for index, study in enumerate(panels)
        ]
    return samples


def simulate_sample(
    population: str, width: float, expert_count: int, seed_count: int, seed: int
) -> Sample:
    """Simulate independent Normal errors, with intervals `width` times the calibrated width."""
    random = np.random.default_rng(seed)
    medians = random.normal(size=(seed_count, expert_count, 1))
    fixed_range = np.full((seed_count, 2), np.nan)
    panel = ClassicalModel(
        values=medians + width * ndtri(DEFAULT_LEVELS),
        truths=np.zeros(seed_count),
        levels=DEFAULT_LEVELS,
        overshoot=np.full((seed_count, 2), 0.1),
        bounds=np.tile([-np.inf, np.inf], (seed_count, 1)),
        fixed_range=fixed_range,
        log=np.zeros(seed_count, dtype=bool),
        signed=np.ones(seed_count, dtype=bool),
        tie_offsets=np.zeros((seed_count, expert_count, len(DEFAULT_LEVELS))),
    )
    return Sample(population, panel, seed, np.full(seed_count, -1))


def reduce_to_three_levels(seeds: ClassicalModel) -> ClassicalModel:
    return replace(
        seeds, values=seeds.assessments.keep_median_and_outer_levels().values, levels=DEFAULT_LEVELS
    )
