"""Fits a model's constants, and cross-validates them over people and questions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize

from elicit_widgets.array_types import Array

FixedConstants = dict[str, float]  # the values of the constants that are not fitted, by name

RIDGE = 4e-4


def compute_smooth_coverage(percentiles: Array, truths: Array) -> Array:
    """Return a differentiable indicator of whether `truths` lie within the outer `percentiles`."""
    low, median, high = percentiles.T
    errors = np.abs(truths - median) / np.where(truths < median, median - low, high - median)
    return 1 / (1 + errors.clip(max=1e3) ** 10)


class ConstantsFitter(ABC):
    """Fits a model's constants to a data set that has one row for each held-out seed.

    Attributes:
        initial_constants: The starting point of the optimizer.
        group_ids, question_ids: Each row's `Sample.group_id` and element of `Sample.question_ids`.
    """

    initial_constants: Any
    group_ids: Array
    question_ids: Array

    @abstractmethod
    def predict_percentiles(self, constants: Any) -> Array:
        """Return the three percentiles that `constants` predict for each row."""

    @abstractmethod
    def compute_cost(self, percentiles: Array, rows: Array) -> float:
        """Return the cost of `percentiles` over the mask `rows`."""

    def create_predictor(self, rows: Array) -> Callable[[Any], Array]:
        """Return a function like `predict_percentiles` that need only be valid for the mask
        `rows`.
        """
        return self.predict_percentiles

    def fit(self, fixed: FixedConstants, rows: Array) -> Any:
        """Return the constants that minimize the cost of `rows`, holding those in `fixed`
        constant.
        """
        free = [name for name in self.initial_constants._fields if name not in fixed]

        def build_constants(values: Array) -> Any:
            return self.initial_constants._replace(
                **fixed, **dict(zip(free, values.tolist(), strict=True))
            )

        predict = self.create_predictor(rows)

        def compute_objective(values: Array) -> float:
            return (
                self.compute_cost(predict(build_constants(values)), rows) + RIDGE * values @ values
            )

        initial_values = [getattr(self.initial_constants, name) for name in free]
        # A large finite-difference step smooths over the kinks of the pinball loss.
        options = {"eps": 0.002, "ftol": 2e-6, "maxiter": 30, "maxls": 4}
        return build_constants(
            minimize(compute_objective, initial_values, method="L-BFGS-B", options=options).x
        )

    def generate_folds(
        self, rows: Array, question_groups: int, seed: int
    ) -> Iterator[tuple[Array, Array]]:
        """Yield training and test masks within `rows` that share neither people nor questions."""
        random = np.random.default_rng(seed)
        # Adjacent groups go to different halves, so that a population of two panels is in both.
        pairs = random.permutation(self.group_ids.max() // 2 + 1)[self.group_ids // 2]
        halves, is_shared = (self.group_ids + pairs // question_groups) % 2, self.question_ids >= 0
        questions = random.permutation(self.question_ids.max() + 1)[self.question_ids]
        groups = np.where(is_shared, questions, pairs) % question_groups
        for half, group in np.ndindex(2, question_groups):
            test = (halves == half) & (groups == group)
            train = np.where(is_shared, (halves != half) & (groups != group), ~test)
            yield rows & train, rows & test

    def predict_held_out(
        self, fixed: FixedConstants, rows: Array, question_groups: int, seed: int = 0
    ) -> Array:
        """Predict each of `rows` with constants that are fitted to other people and questions."""
        percentiles = self.predict_percentiles(self.initial_constants)
        for train, test in self.generate_folds(rows, question_groups, seed):
            percentiles[test] = self.predict_percentiles(self.fit(fixed, train))[test]
        return percentiles
