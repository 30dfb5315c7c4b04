"""Sampling of a study's quantities from a Gaussian copula."""

from collections.abc import Iterable, Mapping
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats import copula
from elicit_widgets.stats.distribution import Distribution, Seed, clip_overflow
from elicit_widgets.stats.shares import compute_constant_sum_correlation, scale_to_total
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup, StudyStructure

_IMPLIED_TOLERANCE = 1000.0  # large, so elicited correlations override those implied by totals

Draws = dict[str, Array]


def build_correlation_matrix(
    question_ids: list[str],
    elicited: Mapping[tuple[str, str], float],
    implied: Mapping[tuple[str, str], float],
) -> Array:
    """Return the copula's correlation matrix for `question_ids`.

    Args:
        elicited: The concordance probability of each pair with a dependence question.
        implied: The correlation that a fixed total implies for each pair of shares.
    """
    index_by_id = {key: index for index, key in enumerate(question_ids)}
    constraints = {frozenset(pair): (value, _IMPLIED_TOLERANCE) for pair, value in implied.items()}
    for pair, probability in elicited.items():
        value = float(copula.concordance_to_correlation(np.array(probability)))
        constraints[frozenset(pair)] = value, 1.05 - value**2  # equal weight in probability
    pairs = np.array(
        [sorted(map(index_by_id.__getitem__, pair)) for pair in constraints], dtype=int
    )
    targets, tolerances = np.reshape(list(constraints.values()), (-1, 2)).T
    return copula.complete_correlation_matrix(
        len(question_ids), pairs.reshape(-1, 2), targets, tolerances
    )


def _evaluate_derived(derived: DerivedQuantity, draws: Draws) -> Array:
    # Each step is clipped, since infinities would give NaN in the next one.
    with np.errstate(over="ignore"):
        if derived.add:
            terms = [clip_overflow(weight * draws[key]) for key, weight in derived.add.items()]
            values = np.sum(terms, axis=0)
        else:
            factors = (draws[key] for key in derived.multiply)
            values = reduce(lambda product, factor: clip_overflow(product * factor), factors)
        return clip_overflow(derived.factor * values)


class CopulaSampler:
    """Draws joint samples of the questions, and computes shares and derived quantities from them.

    Args:
        distributions: The marginal distribution of each question that has a result, by id.
        concordances: The pooled probability of each answered dependence question, by id.
    """

    def __init__(
        self,
        structure: StudyStructure,
        distributions: Mapping[str, Distribution],
        concordances: Mapping[str, float],
    ) -> None:
        self.structure, self.distributions = structure, distributions
        self.dependencies = {
            question_id: ((first, second), probability)
            for question_id, probability in concordances.items()
            for first, second in [structure.questions[question_id].between]
            if first in distributions and second in distributions
        }
        self.share_groups = [
            group
            for group in structure.groups.values()
            if group.total is not None and self.has_distributions(group.questions)
        ]
        self.derived = [
            derived
            for derived in structure.list_derived_in_dependency_order()
            if self.has_distributions(structure.list_input_questions(derived.id))
        ]
        self._marginals: dict[str, copula.QuantileTable] = {}

    def has_distributions(self, questions: Iterable[str]) -> bool:
        return all(question_id in self.distributions for question_id in questions)

    def get_quantile_table(self, question_id: str) -> copula.QuantileTable:
        if question_id not in self._marginals:
            self._marginals[question_id] = copula.QuantileTable(
                self.distributions[question_id].approximate_ppf
            )
        return self._marginals[question_id]

    def compute_share_moments(self, group: QuestionGroup) -> Array:
        """Return a row of means and a row of standard deviations for the shares in `group`."""
        limits = zip(group.questions, *self.structure.compute_share_limits(group), strict=True)
        return np.transpose(
            [
                self.get_quantile_table(key).compute_mean_and_std(low, high)
                for key, low, high in limits
            ]
        )

    @cached_property
    def _implied_correlations(self) -> dict[tuple[str, str], float]:
        correlations = {}
        for group in self.share_groups:
            matrix = compute_constant_sum_correlation(self.compute_share_moments(group)[1])
            for first, second in combinations(range(len(matrix)), 2):
                correlations[group.questions[first], group.questions[second]] = matrix[
                    first, second
                ]
        return correlations

    @cached_property
    def correlation(self) -> Array:
        """The correlation matrix of the normal scores, in the order of `distributions`."""
        return build_correlation_matrix(
            list(self.distributions), dict(self.dependencies.values()), self._implied_correlations
        )

    def _sample_normal_scores(
        self, question_ids: list[str], size: int, seed: Seed, dependence: str
    ) -> Array:
        rng = np.random.default_rng(seed)
        if dependence == "full":
            return rng.standard_normal((1, size)).repeat(len(question_ids), 0)
        all_ids = list(self.distributions)
        matrix = self.correlation
        if dependence == "none":
            matrix = build_correlation_matrix(all_ids, {}, self._implied_correlations)
        indices = [all_ids.index(question_id) for question_id in question_ids]
        scores = rng.standard_normal((len(question_ids), size))
        return copula.correlate_normal_draws_in_place(scores, matrix[np.ix_(indices, indices)])

    def sample_unscaled(
        self, question_ids: list[str], size: int, seed: Seed, dependence: str = "asked"
    ) -> Draws:
        """Draw `question_ids` from their marginals. `dependence` is "asked", "none" or "full"."""
        values = self._sample_normal_scores(question_ids, size, seed, dependence)
        for row, question_id in zip(values, question_ids, strict=True):
            row[:] = self.get_quantile_table(question_id).interpolate(row)
            if self.structure.questions[question_id].count:
                row.round(out=row)
        return dict(zip(question_ids, values, strict=True))

    def scale_shares_to_totals(self, unscaled: Draws) -> Draws:
        """Return a copy of `unscaled` in which each group's shares sum to its total."""
        draws = dict(unscaled)
        for group in self.share_groups:
            if group.total is not None and all(key in draws for key in group.questions):
                lows, highs = map(np.array, self.structure.compute_share_limits(group))
                raw = np.array([draws[key] for key in group.questions])
                draws |= zip(
                    group.questions, scale_to_total(group.total, raw, lows, highs), strict=True
                )
        return draws

    def with_derived_draws(self, question_draws: Draws) -> Draws:
        """Return a copy of `question_draws` plus each derived quantity whose inputs it contains."""
        draws = dict(question_draws)
        for derived in self.derived:
            if all(input_id in draws for input_id in derived.inputs):
                draws[derived.id] = _evaluate_derived(derived, draws)
        return draws

    def expand_share_groups(self, questions: Iterable[str]) -> list[str]:
        """Return the ids in `questions` plus the other shares of their groups, which scaling
        needs.
        """
        groups = {key: group.questions for group in self.share_groups for key in group.questions}
        return list(
            dict.fromkeys(member for key in questions for member in groups.get(key, (key,)))
        )
