"""Builders of simulated studies."""

import numpy as np

import elicit_widgets as ew


def create_random_study(
    seed,
    expert_count=5,
    seed_count=10,
    target_count=2,
    missing_rate=0.0,
    integer_values=False,
    include_log_scale=True,
):
    """Return a study of random answers, each omitted with probability `missing_rate`.

    With `integer_values`, values are small integers, so truths often equal a stated percentile.
    With `include_log_scale`, every second question has a log scale.
    """
    rng, study = np.random.default_rng(seed), ew.Study()
    for index in range(seed_count + target_count):
        unit = 1 if integer_values else 10.0 ** rng.integers(-3, 4)
        candidates = np.arange(1.0, 9) if integer_values else unit * rng.lognormal(size=30)
        truth = rng.choice(candidates) if index < seed_count else None
        study.add_question(
            f"q{index}", scale="log" if include_log_scale and index % 2 else "linear", truth=truth
        )
        for expert_index in range(expert_count):
            if rng.random() >= missing_rate:
                study.answer(
                    f"E{expert_index}", f"q{index}", np.sort(rng.choice(candidates, 3, False))
                )
    return study


def copy_study_without(study, excluded_ids):
    """Return a new study with the questions and answers of `study`, except for `excluded_ids`."""
    subset = ew.Study()
    for question in study.questions.values():
        if question.id not in excluded_ids:
            subset.add_question(**vars(question))
    for (expert, question), values in study.percentiles().iterrows():
        if expert not in excluded_ids and question not in excluded_ids:
            subset.answer(expert, question, values)
    return subset
