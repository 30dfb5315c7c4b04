"""The joint distribution of a study's results. docs/together.md describes the model."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from elicit_widgets.analysis.fitting.fitter import CdfJudgement, DistributionFitter
from elicit_widgets.analysis.joint.sampler import CopulaSampler, Draws
from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.analysis.pooled_distribution import PooledDistribution
from elicit_widgets.analysis.pools.linear import PiecewiseUniform
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError, validate_count
from elicit_widgets.formatting import format_list, format_number, format_percent
from elicit_widgets.stats.copula import CONCORDANCE_TOLERANCE, correlation_to_concordance
from elicit_widgets.stats.distribution import Distribution, Seed
from elicit_widgets.stats.shares import fit_dirichlet
from elicit_widgets.study.groups import QuestionGroup, StudyStructure
from elicit_widgets.study.question import Question

SUMMARY_SAMPLE_SIZE = 40_000
DEPENDENCE_LABELS = {"asked": "as asked", "none": "independent", "full": "fully dependent"}
_MAX_SAMPLE_VALUES = 200_000_000
_MEDIAN_SUM_TOLERANCE = 0.3  # as a fraction of the group's total


def _compute_normalized_ranks(values: Array) -> Array:
    """Return the ranks of `values`, centred and scaled to unit norm. Constant values give zeros."""
    ranks = np.asarray(pd.Series(values).rank()) - (len(values) + 1) / 2
    return np.asarray(ranks / (np.linalg.norm(ranks) or 1))


class JointDistribution:
    """The joint distribution of the quantities under a Gaussian copula, as `Pool.joint` returns it.

    Its tables are computed from 40,000 draws with a fixed seed.
    """

    def __init__(
        self,
        structure: StudyStructure,
        levels: tuple[float, ...],
        distributions: Mapping[str, Distribution],
        concordances: Mapping[str, float],
    ) -> None:
        self.structure, self.levels = structure, levels
        self._sampler = CopulaSampler(structure, distributions, concordances)
        self._draw_cache: dict[tuple[frozenset[str], str], tuple[Draws, Draws]] = {}

    def sample(self, size: int = 10_000, *, seed: Seed = 0) -> pd.DataFrame:
        """Return `size` joint draws, with a column per question and per derived quantity."""
        sampler, question_ids = self._sampler, list(self._sampler.distributions)
        validate_count("The number of draws", size, _MAX_SAMPLE_VALUES // max(1, len(question_ids)))
        draws = sampler.scale_shares_to_totals(
            sampler.sample_unscaled(question_ids, int(size), seed)
        )
        return pd.DataFrame(sampler.with_derived_draws(draws), copy=False)

    def expand_share_groups(self, questions: Iterable[str]) -> list[str]:
        """Return the ids in `questions`, plus the other shares of any total that they belong to."""
        return self._sampler.expand_share_groups(questions)

    def _get_unscaled_and_scaled_draws(
        self, questions: Iterable[str], dependence: str = "asked"
    ) -> tuple[Draws, Draws]:
        """Return the draws of `questions` before and after the shares are scaled to their
        totals.
        """
        question_ids = self._sampler.expand_share_groups(questions)
        if (key := (frozenset(question_ids), dependence)) not in self._draw_cache:
            unscaled = self._sampler.sample_unscaled(
                question_ids, SUMMARY_SAMPLE_SIZE, 0, dependence
            )
            # Fully dependent shares cannot sum to a fixed total.
            scaled = (
                unscaled if dependence == "full" else self._sampler.scale_shares_to_totals(unscaled)
            )
            self._draw_cache[key] = unscaled, self._sampler.with_derived_draws(scaled)
        return self._draw_cache[key]

    def _compute_percentiles_and_mean(self, values: Array) -> list[float]:
        """Return the percentiles of `values` at the study's levels, followed by their mean."""
        with np.errstate(over="ignore", invalid="ignore"):
            return [*np.quantile(values, self.levels).tolist(), float(values.mean())]

    def _build_summary_table(
        self, rows: Mapping[tuple[str, ...], list[float]], *index: str
    ) -> pd.DataFrame:
        names = pd.MultiIndex.from_tuples(list(rows), names=index)
        table = pd.DataFrame(list(rows.values()), names, [*self.levels, "mean"], dtype=float)
        return table if len(index) > 1 else table.set_axis(names.get_level_values(0))

    @property
    def correlation(self) -> pd.DataFrame:
        """The copula's correlation matrix, completed for the pairs that were not elicited."""
        question_ids = list(self._sampler.distributions)
        return pd.DataFrame(self._sampler.correlation, question_ids, question_ids)

    @cached_property
    def dependence(self) -> pd.DataFrame:
        """A table with a row per dependence question.

        `first` and `second` are the ids of its two quantities. `pooled` is the panel's concordance
        probability, `used` is the one that the samples have, and `correlation` is the copula's.
        """
        matrix, rows = self.correlation if self._sampler.dependencies else pd.DataFrame(), {}
        for question_id, (pair, probability) in self._sampler.dependencies.items():
            correlation = np.array(matrix.loc[pair])
            used = float(correlation_to_concordance(correlation))
            if any(
                member in group.questions for group in self._sampler.share_groups for member in pair
            ):
                # scaling to a total changes the concordance
                draws = self._get_unscaled_and_scaled_draws(pair)[1]
                first, second = (draws[member] > np.median(draws[member]) for member in pair)
                used = float((first == second).mean())
            rows[question_id] = *pair, probability, used, float(correlation)
        columns = ["first", "second", "pooled", "used", "correlation"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("question")

    def build_share_table(self, group: QuestionGroup) -> pd.DataFrame:
        """Return the percentiles of each share in `group`, before and after scaling to the
        total.
        """
        rows: dict[tuple[str, ...], list[float]] = {}
        if group in self._sampler.share_groups:
            before, after = self._get_unscaled_and_scaled_draws(group.questions)
            for question_id in group.questions:
                # The sampling noise cancels in the difference.
                exact, sampled = (
                    self._sampler.distributions[question_id].ppf(self.levels),
                    self._compute_percentiles_and_mean(before[question_id]),
                )
                *scaled, mean = self._compute_percentiles_and_mean(after[question_id])
                adjusted = np.sort(
                    (exact + scaled - sampled[:-1]).clip(
                        after[question_id].min(), after[question_id].max()
                    )
                )
                rows[question_id, "pooled"] = [*exact.tolist(), sampled[-1]]
                rows[question_id, "scaled"] = [*adjusted.tolist(), mean]
        return self._build_summary_table(rows, "question", "share")

    @cached_property
    def shares(self) -> pd.DataFrame:
        """By question, each share's percentiles as "pooled", and as "scaled" to the total."""
        tables = [self.build_share_table(group) for group in self._sampler.share_groups]
        return pd.concat(tables) if tables else self._build_summary_table({}, "question", "share")

    def dirichlet(self, group: str) -> FloatSeries:
        """Fit a Dirichlet distribution to a group's shares, as fractions of its total.

        A beta distribution is fitted to each share. Their means are scaled to sum to 1, and the
        concentration matches their standard deviations by least squares.

        Args:
            group: The id of a group with a total.

        Returns:
            The Dirichlet parameters, by question id.

        References:
            The Sheffield Elicitation Framework (SHELF).

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> for question_id in ("wind", "solar"):
            ...     _ = study.add_question(question_id, bounds=(0, 100))
            ...     _ = study.answer("E1", question_id, (30, 50, 70))
            >>> _ = study.add_group("mix", ["wind", "solar"], total=100)
            >>> list(ew.pool(study).joint.dirichlet("mix").index)
            ['wind', 'solar']
        """
        shares = self.structure.groups.get(group)
        if shares is None or shares.total is None or shares not in self._sampler.share_groups:
            raise InputError(f"{group!r} is no group with a total and a result for every share.")
        if min(self.structure.compute_share_limits(shares)[0]) < 0:
            raise InputError(f"No Dirichlet suits {group!r}, whose shares can be negative.")
        moments = self._sampler.compute_share_moments(shares) / shares.total
        fraction = Question("share", bounds=(0, 1))
        for column, question_id in enumerate(shares.questions):
            values = (
                self._sampler.distributions[question_id].ppf(self.levels) / shares.total
            ).clip(0, 1)
            with suppress(InputError):  # if no beta fits, keep the share's moments
                fit = DistributionFitter(
                    [CdfJudgement(fraction, values.tolist(), self.levels)], "beta"
                ).fit(0, "beta")
                moments[:, column] = fit.mean(), fit.std()
        index = pd.Index(shares.questions, name="question")
        if (parameters := fit_dirichlet(*moments)).min() <= 0:
            raise InputError(f"The shares of {group!r} are more uncertain than any Dirichlet.")
        return pd.Series(parameters, index, name="parameter")

    @cached_property
    def paths(self) -> pd.DataFrame:
        """The percentiles of the probability (0 to 1) of reaching each branch of an event tree."""
        structure, rows = self.structure, dict[tuple[str, ...], list[float]]()
        for root in structure.list_event_tree_roots():
            nodes = [node for node, _ in structure.traverse_event_tree(root)]
            reachable = [
                node
                for node in nodes
                if self._sampler.has_distributions(structure.get_event_tree_path(node))
            ]
            _, draws = self._get_unscaled_and_scaled_draws(reachable)
            for node in reachable:
                factors = [
                    draws[branch] / (structure.get_probability_denominator(branch) or 1)
                    for branch in structure.get_event_tree_path(node)
                ]
                rows[node,] = self._compute_percentiles_and_mean(np.clip(factors, 0, 1).prod(0))
        return self._build_summary_table(rows, "question")

    def get_derived_draws(self, derived_id: str, dependence: str = "asked") -> Draws:
        """Return the draws of the derived quantity `derived_id` and of its inputs."""
        if derived_id not in self.structure.derived:
            raise InputError(f"There is no derived quantity {derived_id!r}.")
        leaves = self.structure.list_input_questions(derived_id)
        if missing := [leaf for leaf in leaves if not self._sampler.has_distributions([leaf])]:
            raise InputError(f"{derived_id!r} waits for a result on {format_list(missing)}.")
        return self._get_unscaled_and_scaled_draws(leaves, dependence)[1]

    def build_derived_table(self, derived_id: str) -> pd.DataFrame:
        """Return the percentiles and mean of `derived_id` under each dependence assumption."""
        rows: dict[tuple[str, ...], list[float]] = {
            (derived_id, label): self._compute_percentiles_and_mean(
                self.get_derived_draws(derived_id, case)[derived_id]
            )
            for case, label in DEPENDENCE_LABELS.items()
        }
        return self._build_summary_table(rows, "quantity", "dependence")

    @cached_property
    def derived(self) -> pd.DataFrame:
        """Each derived quantity with its inputs "as asked", "independent" and "fully dependent"."""
        tables = [self.build_derived_table(quantity.id) for quantity in self._sampler.derived]
        return (
            pd.concat(tables) if tables else self._build_summary_table({}, "quantity", "dependence")
        )

    def get_derived_distribution(self, derived_id: str) -> Distribution:
        """Return the empirical distribution of the draws of the derived quantity `derived_id`."""
        levels = np.linspace(0, 1, 2001)
        return PooledDistribution(
            Question(derived_id),
            PiecewiseUniform(
                np.quantile(self.get_derived_draws(derived_id)[derived_id], levels), levels
            ),
        )

    def drivers(self, name: str) -> FloatSeries:
        """Compute the rank correlation of a derived quantity with each of its input questions.

        Args:
            name: The derived quantity's id.

        Returns:
            The correlations by question id, in decreasing order of magnitude.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> for question_id, percentiles in {"fee": (4, 5, 6), "fuel": (10, 50, 90)}.items():
            ...     _ = study.add_question(question_id)
            ...     _ = study.answer("E1", question_id, percentiles)
            >>> _ = study.add_derived("cost", add=["fee", "fuel"])
            >>> list(ew.pool(study).joint.drivers("cost").index)
            ['fuel', 'fee']
        """
        draws, leaves = self.get_derived_draws(name), self.structure.list_input_questions(name)
        ranks = _compute_normalized_ranks(draws[name])
        correlations = [ranks @ _compute_normalized_ranks(draws[leaf]) for leaf in leaves]
        series = pd.Series(
            correlations, pd.Index(leaves, name="question"), name="correlation", dtype=float
        )
        return series.sort_values(ascending=False, key=np.abs, kind="stable")

    @property
    def dependence_conflict_warning(self) -> str:
        """A warning that lists the inconsistent dependence answers, or an empty string."""
        table = self.dependence
        adjusted = table[(table["pooled"] - table["used"]).abs() > CONCORDANCE_TOLERANCE]
        changes = [
            f"{question_id} from {format_percent(old)} to {format_percent(new)}"
            for question_id, old, new in zip(
                adjusted.index, adjusted["pooled"], adjusted["used"], strict=True
            )
        ]
        if not changes:
            return ""
        cause = "each other or a total" if self._sampler.share_groups else "each other"
        return (
            f"These answers on dependence conflict with {cause}, and were moved: "
            f"{format_list(changes, 12)}."
        )

    @property
    def notes(self) -> list[str]:
        """Warnings about the samples: inconsistent answers, unscaled shares and missing inputs."""
        sampler, structure, notes = (
            self._sampler,
            self.structure,
            [self.dependence_conflict_warning],
        )
        for group in structure.groups.values():
            missing = [
                member for member in group.questions if not sampler.has_distributions([member])
            ]
            if group.total is not None and 0 < len(missing) < len(group.questions):
                notes.append(
                    f"The shares of {group.heading} are not scaled to their total, since there is "
                    f"no result for {format_list(missing)}."
                )
        for group in sampler.share_groups:
            median_sum = sum(
                float(sampler.distributions[member].ppf(0.5)) for member in group.questions
            )
            if group.total and abs(median_sum / group.total - 1) > _MEDIAN_SUM_TOLERANCE:
                notes.append(
                    f"The medians of {group.heading} add up to {format_number(median_sum, 3)}, far "
                    f"from its "
                    f"total of {format_number(group.total)}, so scaling changes them much."
                )
        if unavailable := [
            item.id for item in structure.derived.values() if item not in sampler.derived
        ]:
            notes.append(
                f"An input has no result, so samples leave out {format_list(unavailable)}."
            )
        return [note for note in notes if note]
