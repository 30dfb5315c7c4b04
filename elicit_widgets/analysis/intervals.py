"""Estimation and removal of the biases in interval probabilities."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.analysis.progress import Progress, iterate_slices_with_progress
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError, validate_choice, validate_count
from elicit_widgets.formatting import format_list
from elicit_widgets.stats.intervals import least_squares, posterior
from elicit_widgets.stats.intervals.design import BIASES, IntervalSurveyDesign
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.kinds.intervals import (
    INTERVAL_LETTERS,
    IntervalQuestionKind,
    convert_range_names_to_spans,
    parse_range_probabilities,
)
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import Probabilities

MAX_RESPONDENTS = 20_000


def validate_interval_count(intervals: object) -> None:
    if intervals not in range(2, len(INTERVAL_LETTERS) + 1):
        raise InputError(
            f"intervals must be the number of elementary ones, 2 to 8, not {intervals!r}."
        )


class IntervalFit:
    """The de-biased probabilities and biases that `fit_intervals` returns, with a row per
    respondent.

    Args:
        answers: By respondent, the probability of each interval, in the order of the questions.
        intervals: The number of elementary intervals.
        method: "posterior" or "least-squares".
        **options: The `constraints`, `reweight` and `carryover` flags of `fit_intervals`.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapter 2.

    Examples:
        >>> import elicit_widgets as ew
        >>> fit = ew.fit_intervals(ew.simulate_intervals(10, 3).answers, intervals=3)
        >>> fit.probabilities.shape
        (10, 3)
    """

    def __init__(
        self,
        answers: Mapping[Any, Probabilities],
        intervals: int,
        method: str = "posterior",
        **options: bool,
    ) -> None:
        validate_choice("method", method, ("posterior", "least-squares"))
        self.method = method
        self.answers = {
            respondent: {
                name: probability for name, probability in answer.items() if probability is not None
            }
            for respondent, answer in answers.items()
        }
        if empty := [str(respondent) for respondent, answer in self.answers.items() if not answer]:
            raise InputError(f"These respondents gave no probability: {format_list(empty)}.")
        if not 0 < len(answers) <= MAX_RESPONDENTS:
            raise InputError(
                f"A fit takes 1 to {MAX_RESPONDENTS:,} respondents, not {len(answers):,}."
            )
        responses = list(self.answers.values())
        self.design = IntervalSurveyDesign.from_answers(
            list(map(convert_range_names_to_spans, responses)),
            [list(a.values()) for a in responses],
            intervals,
        )
        self._options = options
        self.objective: float | None = None
        """The (weighted) sum of squared errors of a least-squares fit."""
        self.estimate: posterior.BiasModelPosterior | least_squares.LeastSquaresEstimate
        if method == "posterior":
            self.estimate = posterior.fit(self.design)
        else:
            self.estimate = least_squares.fit(self.design, **options)
            self.objective = self.estimate.objective

    def __repr__(self) -> str:
        biases = ", ".join(f"{name} {mean:.2f}" for name, mean in self.biases.mean().items())
        return f"<IntervalFit {self.method!r} of {len(self.design)} respondents: {biases}>"

    def _to_dataframe(self, values: Array, columns: Sequence[str] | None = None) -> pd.DataFrame:
        index = pd.Index(list(self.answers), name="respondent")
        return pd.DataFrame(
            values, index, list(columns or INTERVAL_LETTERS[: self.design.interval_count])
        )

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """The de-biased probabilities, by respondent and elementary interval."""
        return self._to_dataframe(self.estimate.probabilities)

    @cached_property
    def biases(self) -> pd.DataFrame:
        """The three estimated biases of each respondent."""
        return self._to_dataframe(self.estimate.biases, BIASES)

    @cached_property
    def stated(self) -> pd.DataFrame:
        """The stated probabilities of the elementary intervals, with NaN for a skipped one."""
        labels = INTERVAL_LETTERS[: self.design.interval_count]
        rows = [[answer.get(label, np.nan) for label in labels] for answer in self.answers.values()]
        return self._to_dataframe(np.array(rows))

    @cached_property
    def normalised(self) -> pd.DataFrame:
        """`stated` divided by its row sums.

        A row is NaN if it has a skipped interval or sums to 0.
        """
        return self.stated.div(self.stated.sum(axis=1, skipna=False), axis=0)

    def _get_posterior_or_raise(self) -> posterior.BiasModelPosterior:
        """Return the posterior estimate, or raise `InputError` for a least-squares fit."""
        if not isinstance(self.estimate, posterior.BiasModelPosterior):
            raise InputError('Only method="posterior" gives intervals for each respondent.')
        return self.estimate

    def compute_probability_credible_bounds(self) -> tuple[Array, Array]:
        """Return arrays of the lower and upper ends of each probability's 90% credible interval."""
        estimate = self._get_posterior_or_raise()
        half_width = ndtri(0.95) * estimate.standard_deviations
        return (estimate.probabilities - half_width).clip(0), (
            estimate.probabilities + half_width
        ).clip(0, 1)

    @with_argument_validation
    def probability_intervals(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Compute the 90% credible interval of each probability. Requires `method="posterior"`.

        Returns:
            The lower and the upper ends, each in the format of `probabilities`.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_intervals(ew.simulate_intervals(10).answers, intervals=4)
            >>> lower, upper = fit.probability_intervals()
            >>> bool((lower <= upper).all(axis=None))
            True
        """
        low, high = self.compute_probability_credible_bounds()
        return self._to_dataframe(low), self._to_dataframe(high)

    def compute_bias_credible_bounds(self) -> tuple[Array, Array]:
        """Return the lower and upper ends of each bias's 90% credible interval, as arrays."""
        return self._get_posterior_or_raise().compute_bias_quantiles(
            0.05
        ), self._get_posterior_or_raise().compute_bias_quantiles(0.95)

    @with_argument_validation
    def bias_intervals(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Compute the 90% credible interval of each bias. Requires `method="posterior"`.

        Returns:
            The lower and the upper ends, each in the format of `biases`.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_intervals(ew.simulate_intervals(10).answers, intervals=4)
            >>> lower, upper = fit.bias_intervals()
            >>> lower.shape
            (10, 3)
        """
        low, high = self.compute_bias_credible_bounds()
        return self._to_dataframe(low, BIASES), self._to_dataframe(high, BIASES)

    @with_argument_validation
    def bootstrap(
        self, runs: int = 1000, *, seed: int = 0, progress: Progress = True
    ) -> pd.DataFrame:
        """Bootstrap the panel's mean biases by resampling the respondents.

        Args:
            runs: The number of resampled panels.
            seed: The seed of numpy's random generator.
            progress: Whether a long run shows a progress bar, or a callback for the fraction done.

        Returns:
            A row per bias, with its estimate, standard error and 90% interval (`low` to `high`).

        References:
            V. R. Prava, doctoral thesis, Johns Hopkins University, Table 2.9.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_intervals(ew.simulate_intervals(10).answers, intervals=4)
            >>> list(fit.bootstrap(20))
            ['estimate', 'mean', 'standard_error', 'low', 'high', 'min', 'max']
        """
        validate_count("runs", runs, 100_000)
        if (size := len(self.design)) < 2:
            raise InputError("A bootstrap needs at least two respondents.")
        rng, means = np.random.default_rng(seed), np.empty((runs, 3))
        is_posterior = isinstance(self.estimate, posterior.BiasModelPosterior)
        for part in iterate_slices_with_progress(
            runs, max(1, 2_000_000 // size) if is_posterior else 1, progress
        ):
            indices = rng.integers(size, size=(len(means[part]), size))
            if is_posterior:
                counts = np.array(
                    [np.bincount(row, minlength=size) for row in indices], dtype=float
                )
                means[part] = self._get_posterior_or_raise().bootstrap_mean_biases(counts)
            else:
                refit = least_squares.fit(self.design[indices[0]], **self._options)
                means[part] = refit.biases.mean(0)
        low, high = np.quantile(means, [0.05, 0.95], axis=0)
        columns = {
            "estimate": self.estimate.biases.mean(0),
            "mean": means.mean(0),
            "standard_error": means.std(0),
            "low": low,
            "high": high,
            "min": means.min(0),
            "max": means.max(0),
        }
        return pd.DataFrame(columns, pd.Index(BIASES, name="bias"))

    def superadditivity(self) -> FloatSeries:
        """Test whether the elementary probabilities sum to more than 1, with a one-sided t test.

        Returns:
            `respondents`, `mean_sum`, `t`, `p`, and the `partition` dependence λ that would explain
            the excess alone, from sum = 1 + λ(n/2 − 1).

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_intervals([{"A": 0.5, "B": 0.6}, {"A": 0.6, "B": 0.7}], intervals=2)
            >>> round(fit.superadditivity()["mean_sum"].item(), 2)
            1.2
        """
        sums = self.stated.sum(axis=1, skipna=False).dropna()
        if len(sums) < 2:
            raise InputError(
                "The test needs two respondents who answered every elementary interval."
            )
        excess = round(sums.mean() - 1, 12)
        t = excess / max(sums.std() / len(sums) ** 0.5, 1e-12)
        max_excess = self.design.interval_count / 2 - 1
        return pd.Series({
            "respondents": len(sums), "mean_sum": sums.mean(), "t": t,
            "p": stdtr(len(sums) - 1, -t),
            "partition": excess / max_excess if max_excess else np.nan,
        })  # fmt: skip

    def flags(self) -> pd.DataFrame:
        """Flag signs of careless answers. A flag never excludes a respondent from the fit.

        Returns:
            A boolean column per sign, with thresholds scaled to the number of intervals.

        References:
            V. R. Prava, doctoral thesis, Johns Hopkins University, Appendix I.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_intervals([{"A": 0.3, "B": 0.3, "C": 0.3}], intervals=3)
            >>> fit.flags()["all_the_same"].tolist()
            [True]
        """
        n, answer_count = self.design.interval_count, self.design.question_mask.sum(1)
        distinct = np.array([len(set(answer.values())) for answer in self.answers.values()])
        union_counts = [position * (n + 1 - position) - 1 for position in range(1, n + 1)]
        total, is_complete = (
            self.design.answers.sum(1).round(9),
            answer_count == n * (n + 1) // 2 - 1,
        )
        elementary = self.stated.sum(axis=1, skipna=False).to_numpy().round(9)
        columns = {
            "all_the_same": (distinct == 1) & (answer_count >= 3),
            "few_values": (distinct > 1) & (distinct <= 3) & (answer_count >= 9),
            "total": is_complete
            & ((total < min(union_counts) * 2 / 3) | (total > max(union_counts) * 6 / 5)),
            "elementary_total": (elementary < 0.65) | (elementary > 1 + 0.65 * max(1, n / 2 - 1)),
        }
        return self._to_dataframe(np.transpose(list(columns.values())), list(columns))


def get_interval_answers(
    state: StudyState, question_id: str, round: int | None = None
) -> dict[str, Answer]:
    """Return the included experts' valid answers to `question_id`, by expert id."""
    round_number = state.validate_round_or_get_latest(round)
    return {
        expert: answer
        for expert in state.list_included_experts()
        if (answer := state.get_valid_answer(expert, question_id, round_number))
    }


def list_interval_questions(state: StudyState) -> list[Question]:
    return [
        question
        for question in state.list_included_questions()
        if question.kind == IntervalQuestionKind.name
    ]


def _resolve_interval_question(state: StudyState, question_id: str | None) -> Question:
    """Return the interval question `question_id`, or the study's only one if it is None."""
    questions = list_interval_questions(state)
    matches = [question for question in questions if question_id in (None, question.id)]
    if len(matches) != 1:
        choices = format_list(question.id for question in questions) or "none"
        raise InputError(f"Name one of the study's interval questions. It has {choices}.")
    return matches[0]


@with_argument_validation
def fit_intervals(
    answers: Study | Sequence[Mapping[str, float | None]] | Mapping[Any, Any],
    question: str | None = None,
    *,
    intervals: int | None = None,
    method: str = "posterior",
    constraints: bool = True,
    reweight: bool = True,
    carryover: bool = True,
    round: int | None = None,
) -> IntervalFit:
    """Estimate each respondent's unbiased probabilities and three biases.

    The model treats an answer as a weighted mean of the unbiased probability and three anchors.

    Args:
        answers: A study, or a list or mapping with a dict per respondent, in the order asked.
        question: With a study, the id of the interval question, if there are several.
        intervals: Without a study, the number of elementary intervals.
        method: "posterior" or "least-squares".
        constraints, reweight, carryover: False disables that part of "least-squares". Without
            carryover, the model is eq. 2.5.
        round: With a study, the round to analyse. Defaults to the latest.

    Returns:
        An `IntervalFit`, with each respondent's `probabilities` and `biases`.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapter 2, eq. 2.11.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.fit_intervals([{"A": 0.2, "B": 0.8}], intervals=2).probabilities.loc[0].tolist()
        [0.2, 0.8]
    """
    options = {"constraints": constraints, "reweight": reweight, "carryover": carryover}
    if method == "posterior" and not all(options.values()):
        raise InputError('constraints, reweight and carryover belong to method="least-squares".')
    if isinstance(answers, Study):
        state = answers.get_current_state()
        definition = _resolve_interval_question(state, question)
        responses = {
            respondent: a.value
            for respondent, a in get_interval_answers(state, definition.id, round).items()
        }
        return IntervalFit(responses, len(definition.cuts) + 1, method, **options)
    validate_interval_count(intervals)
    n = int(intervals or 0)
    if isinstance(answers, Mapping) and not any(isinstance(a, Mapping) for a in answers.values()):
        answers = [answers]
    items = answers.items() if isinstance(answers, Mapping) else enumerate(answers)
    validated = {
        respondent: parse_range_probabilities(answer, n, f"Respondent {respondent}")
        for respondent, answer in items
    }
    return IntervalFit(validated, n, method, **options)
