"""Respondents' answers as padded arrays, and the bias model of Prava's eq. 2.11."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # its slow subpackages load at their first use

from elicit_widgets.array_types import Array
from elicit_widgets.stats.intervals.questionnaire import Order, find_logical_anchor_terms

BIASES = ("partition", "logical", "previous")
IGNORANCE_PRIOR = 0.5
_ROUNDING = 0.01  # respondents state integer percentages


def build_simplex_basis(n: int) -> Array:
    """Return the matrix that maps changes in `n` − 1 probabilities to zero-sum changes in all."""
    return np.vstack([np.eye(n - 1), -np.ones(n - 1)])


class AnchorMatrices(NamedTuple):
    """The intervals and anchors of each question, for one question order."""

    members: Array  # (question, elementary interval)
    implied: Array  # (question, earlier answer); the last column is the sure event
    anchored: Array  # (question, bias): whether that anchor exists


@lru_cache(maxsize=512)
def build_anchor_matrices(order: Order, n: int, row_count: int) -> AnchorMatrices:
    """Build the matrices for `order` over `n` elementary intervals, padded to `row_count` rows."""
    members, implied, anchored = (
        np.zeros((row_count, n)),
        np.zeros((row_count, row_count + 1)),
        np.zeros((row_count, 3)),
    )
    for row, span in enumerate(order):
        terms = find_logical_anchor_terms(order[:row], span, n)
        members[row, slice(*span)] = 1
        implied[row, list(terms)] = list(terms.values())
        anchored[row] = True, bool(terms), row > 0
    return AnchorMatrices(members, implied, anchored)


def compute_anchors(implied: Array, answers: Array) -> Array:
    """Return the anchor values for `answers`, by (respondent, question, bias)."""
    logical = (implied[..., :-1] @ answers[..., None])[..., 0] + implied[..., -1]
    previous = np.roll(answers, 1, axis=-1)
    return np.stack([np.full_like(answers, IGNORANCE_PRIOR), logical.clip(0, 1), previous], axis=-1)


@dataclass(frozen=True)
class IntervalSurveyDesign:
    """The design matrices and answers of a panel of respondents.

    Skipped questions are omitted. Each respondent is padded with rows of zeros, which affect no
    sum.
    """

    members: Array
    anchored: Array
    anchors: Array
    answers: Array
    order_ids: Array  # equal for respondents who answered in the same order

    @classmethod
    def from_answers(
        cls, orders: Sequence[Order], answers: Sequence[Sequence[float]], n: int
    ) -> Self:
        row_count = max(map(len, orders))
        ids_by_order: dict[Order, int] = {}
        order_ids = np.array(
            [ids_by_order.setdefault(order, len(ids_by_order)) for order in orders]
        )
        parts = zip(
            *(build_anchor_matrices(order, n, row_count) for order in ids_by_order), strict=True
        )
        members, implied, anchored = (np.array(part)[order_ids] for part in parts)
        padded_answers = np.array([[*row, *[0.0] * (row_count - len(row))] for row in answers])
        return cls(
            members, anchored, compute_anchors(implied, padded_answers), padded_answers, order_ids
        )

    def __getitem__(self, rows: Any) -> Self:
        parts = self.members, self.anchored, self.anchors, self.answers, self.order_ids
        return type(self)(*(part[rows] for part in parts))

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def interval_count(self) -> int:
        return int(self.members.shape[-1])

    @property
    def question_mask(self) -> Array:
        """An array by (respondent, question) that is 1 for an answer and 0 for padding."""
        return self.anchored[..., 0]

    def compute_unbiased_answers(self, probabilities: Array) -> Array:
        sums: Array = (self.members @ probabilities[..., None])[..., 0]
        return sums

    def compute_anchor_offsets(self, probabilities: Array) -> Array:
        """Return each anchor minus the unbiased answer that `probabilities` imply."""
        offsets: Array = self.anchored * (
            self.anchors - self.compute_unbiased_answers(probabilities)[..., None]
        )
        return offsets

    def predict_answers(self, probabilities: Array, biases: Array) -> Array:
        bias_terms: Array = (self.compute_anchor_offsets(probabilities) @ biases[..., None])[..., 0]
        return self.compute_unbiased_answers(probabilities) + bias_terms

    def find_nearest_coherent_probabilities(self, row: int, fallback: Array) -> tuple[Array, float]:
        """Return the probabilities that best match the answers in `row`, and the largest error.

        `fallback` determines only what the answers leave undetermined.
        """
        ridge = 1e-6
        matrix = np.vstack(
            [self.members[row], np.ones(self.interval_count), ridge * np.eye(self.interval_count)]
        )
        targets = np.concatenate([self.answers[row], [1], ridge * fallback])
        probabilities = scipy.optimize.nnls(matrix, targets)[0]
        return probabilities, float(
            np.abs(matrix @ probabilities - targets)[: -self.interval_count].max()
        )

    @cached_property
    def _max_logical_error(self) -> Array:
        errors: Array = np.abs(self.anchored[..., 1] * (self.anchors[..., 1] - self.answers)).max(1)
        return errors

    @cached_property
    def coherent_mask(self) -> Array:
        """By respondent, whether some probability distribution matches all their answers
        exactly.
        """
        matches_anchors = self._max_logical_error < 1e-9
        uniform = np.full(self.interval_count, 1 / self.interval_count)
        return np.array(
            [
                is_match and self.find_nearest_coherent_probabilities(row, uniform)[1] < 1e-9
                for row, is_match in enumerate(matches_anchors)
            ]
        )

    def blend_nearly_coherent_answers(self, probabilities: Array) -> Array:
        """Move `probabilities` toward the answers of respondents who are coherent up to
        rounding.
        """
        result = probabilities.copy()
        for row in np.flatnonzero(self._max_logical_error < 10 * _ROUNDING):
            nearest, error = self.find_nearest_coherent_probabilities(int(row), result[row])
            weight = np.exp(-((error / _ROUNDING) ** 2))
            result[row] += weight * (nearest / nearest.sum() - result[row])
        return self.substitute_coherent_answers(result)

    def substitute_coherent_answers(self, probabilities: Array) -> Array:
        """Replace `probabilities` by the answers of coherent respondents, who show no bias."""
        result = probabilities.copy()
        for row in np.flatnonzero(self.coherent_mask):
            result[row] = self.find_nearest_coherent_probabilities(int(row), result[row])[0].round(
                10
            )
        return result
