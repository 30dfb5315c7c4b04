"""Simulation of answers from the interval bias model."""

from collections.abc import Sequence

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.intervals.design import build_anchor_matrices, compute_anchors
from elicit_widgets.stats.intervals.questionnaire import Order


def simulate_answers(
    orders: Sequence[Order],
    probabilities: Array,
    biases: Array,
    errors: Array,
    multiplicative: bool,
) -> Array:
    """Simulate answers by (respondent, question), sequentially since each anchors later ones."""
    n, question_count = probabilities.shape[1], len(orders[0])
    parts = zip(*(build_anchor_matrices(order, n, question_count) for order in orders), strict=True)
    members, implied, anchored = map(np.array, parts)
    unbiased = (members @ probabilities[..., None])[..., 0].clip(0, 1)
    if multiplicative:  # eq. 2.1, for an event against its complement
        support, against = (side ** (1 - biases[:, :1]) for side in (unbiased, 1 - unbiased))
        unbiased, biases = support / (support + against), biases * [0, 1, 1]
    answers = np.zeros(unbiased.shape)
    for index in range(question_count):
        anchor_values = compute_anchors(implied, answers)[:, index]
        bias_term = (biases * anchored[:, index] * (anchor_values - unbiased[:, index, None])).sum(
            1
        )
        answers[:, index] = (unbiased[:, index] + bias_term + errors[:, index]).clip(0, 1)
    return answers
