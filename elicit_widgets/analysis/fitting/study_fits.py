"""Fitted distributions for every expert, pool and question result in a study."""

import numpy as np
import pandas as pd

from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.analysis.fitting.fitter import (
    ALL_FAMILIES,
    DEFAULT_CRITERION,
    CdfJudgement,
    DistributionFitter,
)
from elicit_widgets.analysis.fitting.question_result import (
    QuestionResult,
    average_judgements,
    collect_expert_judgements,
)
from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.pooling import Pool
from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.stats.distribution import Distribution
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.family_names import BEST, parse_family_name
from elicit_widgets.study.settings import CLASSICAL_POOLING
from elicit_widgets.study.state.results import RESULT_SOURCES, ResultDistributionChoice
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study

_COLUMNS = ["expert", "question", "source", "family", "parameters", "misfit", "fit"]


def _build_configured_and_reference_pools(state: StudyState, round: int | None) -> list[Pool]:
    """Return the study's configured pool, then the equal and global ones, if they can be
    computed.
    """
    try:
        panel = PercentilePanel.from_state(state, state.settings, round)
    except InputError:
        return []
    settings, seed_count = state.settings, panel.widely_answered_seed_count
    method, weights = (
        settings.resolve_pooling_method(seed_count),
        settings.resolve_weights_argument(seed_count),
    )
    pools = [Pool(panel, weights, settings.alpha)] if panel.has_seeds_for_method(method) else []
    if method != "equal":  # the configured pool's comparisons use the same equal-weight pool
        pools.append(pools[0].equal_weight_pool if pools else Pool(panel, "equal"))
    if method != CLASSICAL_POOLING and panel.has_seeds_for_method(CLASSICAL_POOLING):
        pools.append(Pool(panel, CLASSICAL_POOLING))
    return pools


def _collect_judgements(
    state: StudyState, round: int | None
) -> dict[tuple[str, str, str], CdfJudgement]:
    """Return every judgement to fit, keyed by (expert, question, source)."""
    judgements: dict[tuple[str, str, str], CdfJudgement] = {}
    pooled = {
        pool: pool.percentiles_by_id for pool in _build_configured_and_reference_pools(state, round)
    }
    for question in state.list_included_questions():
        by_expert, question_id = (
            collect_expert_judgements(state, question, state.list_included_experts(), round),
            question.id,
        )
        judgements |= {
            (expert, question_id, "expert"): judgement for expert, judgement in by_expert.items()
        }
        for pool, values in pooled.items():
            if question_id in values:
                judgements[f"({pool.scheme} pool)", question_id, "pool"] = CdfJudgement.from_pool(
                    question,
                    values[question_id],
                    state.levels,
                    pool.recalibration_comparisons.get(question_id),
                )
        if not question.kind_definition.gives_percentiles and (
            mean := average_judgements(by_expert.values())
        ):
            judgements["(equal pool)", question_id, "pool"] = mean
        if consensus := state.get_valid_consensus(question_id):
            judgements["(consensus)", question_id, "consensus"] = CdfJudgement(
                question, consensus.value, state.levels
            )
    return judgements


def _list_fits_or_empty(fitter: DistributionFitter, row: int, family: str) -> list[Fit]:
    """Return the fits of `family` for the judgement at `row`, or an empty list if fitting fails."""
    try:
        return (
            fitter.list_candidate_fits(row) if family == ALL_FAMILIES else [fitter.fit(row, family)]
        )
    except InputError:
        return []


@with_argument_validation
def fit_distributions(
    study: Study,
    family: str = BEST,
    *,
    criterion: str = DEFAULT_CRITERION,
    round: int | None = None,
) -> pd.DataFrame:
    """Fit a parametric distribution to every expert's answer, each pool and any consensus.

    Args:
        study: The study. Its configured pool and the equal and global pools are fitted.
        family: A family of `fit_distribution`, or "all" for a row per family that can be fitted.
        criterion: The fitting criterion, as in `fit_distribution`.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A DataFrame indexed by (expert, question), with pools under labels such as "(equal pool)".
        `source` is "expert", "pool" or "consensus". `fit` is the `Fit`, or None if fitting failed.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.fit_distributions(ew.simulated_workshop()).loc["Simulated 1", "T1"].family
        'lognormal'
    """
    family, state = parse_family_name(family, ALL_FAMILIES), study.get_current_state()
    judgements = _collect_judgements(state, state.validate_round_or_get_latest(round))
    if not judgements:
        raise InputError("The study has no finished answers to fit yet.")
    fitter = DistributionFitter(list(judgements.values()), family, criterion)
    rows: list[tuple[object, ...]] = []
    for row, key in enumerate(judgements):
        fits = _list_fits_or_empty(fitter, row, family)
        rows += [(*key, fit.family, fit.parameters, fit.misfit, fit) for fit in fits]
        if not fits:
            rows.append((*key, None, None, np.nan, None))
    return pd.DataFrame(rows, columns=_COLUMNS).set_index(_COLUMNS[:2]).sort_index()


@with_argument_validation
def distribution(
    study: Study,
    question: str,
    source: str | None = None,
    *,
    family: str | None = None,
    round: int | None = None,
) -> Distribution:
    """Return the distribution of a question's result.

    Args:
        study: The study that contains the question.
        question: The question's id.
        source: "pool", "fitted-pool" or "consensus". Defaults to that of `Study.choose_result`.
        family: The family to fit. Defaults to that of `Study.choose_result`.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A distribution with `pdf`, `cdf`, `ppf`, `rvs`, `mean` and `std`. With a family, a `Fit`.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.distribution(ew.simulated_workshop(), "T1", family="lognormal").family
        'lognormal'
    """
    state = study.get_current_state()
    definition, round_number = (
        state.require_question(question),
        state.validate_round_or_get_latest(round),
    )
    if question in state.excluded["question"]:
        raise InputError(f"Question {question!r} is excluded, so it has no result.")
    stored_choice = state.get_result_choice(question)
    validate_choice("source", source := source or stored_choice.source, RESULT_SOURCES)
    if source == "consensus" and not state.get_valid_consensus(question):
        raise InputError(f"Question {question!r} has no consensus yet.")
    choice = ResultDistributionChoice(
        source, stored_choice.family if family is None else family and parse_family_name(family)
    )
    judgements = collect_expert_judgements(
        state, definition, state.list_included_experts(), round_number
    )
    result = QuestionResult(
        state,
        definition,
        judgements,
        next(iter(_build_configured_and_reference_pools(state, round_number)), None),
        choice,
    )
    if family:
        return DistributionFitter([result.judgement], choice.family).fit(0, choice.family)
    return result.distribution
