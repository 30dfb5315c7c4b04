"""Each expert's scores in the Classical Model."""

import pandas as pd

from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.pools.global_weights import GlobalWeightPooling
from elicit_widgets.stats.assessments import find_median_index
from elicit_widgets.stats.scores import compute_exact_calibration
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.settings import Alpha, Overshoot
from elicit_widgets.study.study import Study


def format_bin_labels(levels: tuple[float, ...]) -> list[str]:
    """Return a label such as "5-50%" for each interquantile bin of `levels`."""
    edges = [f"{100 * level:g}" for level in (0, *levels, 1)]
    return [f"{edges[index]}-{edges[index + 1]}%" for index in range(len(levels) + 1)]


def score_panel_experts(panel: PercentilePanel, alpha: Alpha = 0.0) -> pd.DataFrame:
    """Return a table of each expert's calibration, information, bin counts and global weight.

    The weights use the calibration cut-off `alpha`.
    """
    model, scorer = panel.model, panel.seed_scorer
    calibration, information, counts = (part[0] for part in scorer.expert_scores)
    weights = GlobalWeightPooling(scorer, alpha).compute_raw_expert_weights(model)
    columns = {
        "calibration": calibration,
        "exact_calibration": compute_exact_calibration(counts, model.bin_probabilities),
        "information": information,
        "information_all": model.information.sum(0) / model.answered_mask.sum(0),
        "combined": calibration * information,
        "weight": weights / (weights.sum() or 1),
        "seeds": scorer.answer_counts[0].astype(int),
        "incomplete": ~scorer.is_eligible[0],
        **dict(zip(format_bin_labels(model.levels), counts.T.astype(int), strict=True)),
    }
    return pd.DataFrame(columns, index=pd.Index(panel.experts, name="expert"))


@with_argument_validation
def score(
    study: Study,
    *,
    alpha: Alpha | None = None,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    round: int | None = None,
) -> pd.DataFrame:
    """Score each expert with Cooke's Classical Model.

    The calibration score is 1 − χ²(2N I(s, p)), where s holds the fractions of the N truths in each
    bin and p the bins' probabilities. A setting that is None takes the study's value.

    Args:
        study: The study to score.
        alpha: The calibration cut-off for the `weight` column, or "optimal".
        overshoot: The fraction of its width added to each side of the intrinsic range.
        power: The calibration power, above 0 and up to 1.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A row per expert: calibration, information, their product, the global weight, and the
        number of truths in each bin. With no seed answers, the seed scores are NaN.

    References:
        Hanea and Nane (2021), "An In-Depth Perspective on the Classical Model", section 3.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.score(ew.space_debris()).iloc[0, -4:].tolist() == [8, 2, 2, 14]
        True
    """
    state = study.get_current_state()
    settings = state.settings.with_changes(alpha=alpha, overshoot=overshoot, power=power)
    return score_panel_experts(PercentilePanel.from_state(state, settings, round), settings.alpha)


def compute_error_correlation(panel: PercentilePanel) -> pd.DataFrame:
    """Return the Spearman correlation matrix of the experts' median errors on the seeds."""
    seeds = panel.model.seed_submodel
    medians = seeds.values[..., find_median_index(seeds.levels)]
    errors = (medians - seeds.truths[:, None]) / seeds.stated_range_widths
    experts = pd.Index(panel.experts, name="expert")
    return pd.DataFrame(errors, columns=experts).corr(method="spearman", min_periods=3)


@with_argument_validation
def correlation(study: Study, *, round: int | None = None) -> pd.DataFrame:
    """Compute the rank correlation of the experts' errors on the seeds.

    An error is the median minus the truth, as a fraction of the panel's stated range. Raw medians
    would mostly measure the questions' units.

    Args:
        study: The study whose experts are compared.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A row and a column per expert. A pair with fewer than three seeds in common gets NaN.

    References:
        Hanea and Nane (2021), "An In-Depth Perspective on the Classical Model", Table 3.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.correlation(ew.simulated_workshop(experts=4)).shape
        (4, 4)
    """
    state = study.get_current_state()
    return compute_error_correlation(PercentilePanel.from_state(state, state.settings, round))
