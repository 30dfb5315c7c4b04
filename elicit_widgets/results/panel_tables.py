"""The panel's scores, weights, rounds and exclusions, as tables and sentences."""

import numpy as np

from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis
from elicit_widgets.analysis.scoring import compute_error_correlation, format_bin_labels
from elicit_widgets.formatting import MISSING, Table, format_number, format_percentiles
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.operations.releases import list_exclusion_reasons
from elicit_widgets.ui.plot import BLUE, Axis, Plot, PlotSeries

SCORES_EXPLANATION = (
    "Calibration is how plausible it is that the truths came from the expert's own percentiles: "
    "below 0.05 is poor. Information is how concentrated the answers are, on the seeds and on all "
    "questions. Bin counts say how many truths fell below, between and above the percentiles."
)
_MIN_SEEDS_TO_CLASSIFY = 5
_MAX_BARS, _MAX_CORRELATED_EXPERTS = 40, 300
_MIN_REPORTED_CORRELATION = 0.5


def _classify_calibration(hit_count: int, seed_count: int, nominal_coverage: float) -> str:
    """Return a label for an expert's calibration, from the same test as their own feedback."""
    category = CalibrationDiagnosis(
        seed_count,
        below_count=seed_count - hit_count,
        above_count=0,
        nominal_miss_rate=1 - nominal_coverage,
    ).category
    if category == "unclear":
        return "Too few to tell" if seed_count < _MIN_SEEDS_TO_CLASSIFY else "About right"
    return "Over-confident" if category == "over-confident" else "Too cautious"


def build_expert_ranking_table(results: StudyResults) -> Table:
    """Return each expert's weight, coverage and calibration label, highest weight first."""
    levels = results.state.levels
    scores = results.expert_scores.sort_values(
        ["weight", "combined"], ascending=False, kind="stable"
    )
    hits = scores[format_bin_labels(levels)[1:-1]].sum(axis=1)
    rows = [["Expert", "Weight", "Truths caught", "Their ranges are"]]
    for expert, weight, hit_count, seed_count in zip(
        scores.index, scores.weight, hits, scores.seeds, strict=True
    ):
        rate = (
            f"{hit_count} of {seed_count} ({hit_count / seed_count:.0%})" if seed_count else MISSING
        )
        rows.append(
            [
                expert,
                f"{weight:.1%}",
                rate,
                _classify_calibration(hit_count, seed_count, levels[-1] - levels[0]),
            ]
        )
    return rows


def format_ranking_caption(results: StudyResults) -> str:
    levels = results.state.levels
    return (
        f"Ranges should catch {levels[-1] - levels[0]:.0%} of the true values. They are called "
        "over-confident if they caught fewer than chance can explain. On each question, the "
        "weights are shared among those who answered it."
    )


def build_classical_score_table(results: StudyResults) -> Table:
    """Return each expert's Classical Model scores, weights and bin counts."""
    bins = format_bin_labels(results.state.levels)
    numeric = ["calibration", "exact_calibration", "information", "information_all", "combined"]
    header = ["Expert", "Calibration", "Exact calibration", "Information", "Information (all)"]
    weights = {"weight": "Weight"}
    if results.global_weight_pool:
        heading = (
            "Weight"
            if results.pool.pooling_method.label
            else f"{results.pool.scheme.capitalize()} weight"
        )
        weights = {"global_weight": "Global weight", "weight": heading}
    rows = [[*header, "Combined", *weights.values(), "Seeds", "Bin counts"]]
    for expert, row in results.expert_scores.to_dict("index").items():
        rows.append(
            [
                f"{expert} (incomplete)"
                if row["incomplete"] and results.panel.seed_ids
                else str(expert),
                *(format_number(row[column]) for column in numeric),
                *(f"{row[column]:.1%}" for column in weights),
                str(row["seeds"]),
                " ".join(str(row[column]) for column in bins),
            ]
        )
    return rows


def build_pool_score_table(results: StudyResults) -> Table:
    """Return the in-sample scores of the configured pool and of the pools it is compared with."""
    header = ["Decision maker", "Calibration", "Information", "Information (all)", "Combined"]
    rows = [[*header, "α", "Bin counts"]]
    for pool in results.comparison_pools:
        scores = pool.calibration, pool.information, pool.information_all, pool.combined
        alpha = format_number(pool.alpha) if pool.pooling_method.uses_alpha else MISSING
        rows.append(
            [pool.title, *map(format_number, scores), alpha, " ".join(map(str, pool.bin_counts))]
        )
    return rows


def format_in_sample_caveat(results: StudyResults) -> str:
    return (
        f"The results use {results.pool.title.lower()}. Each pool is scored here on the seeds that "
        "it learnt from, which flatters all but equal weights."
    )


def build_weight_plot(results: StudyResults) -> Plot:
    weights = results.pool.weights.sort_values(ascending=False, kind="stable")
    caption = results.pool.pooling_method.weights_caption
    if len(weights) > _MAX_BARS:
        weights, caption = weights[:_MAX_BARS], f"These are the {_MAX_BARS} largest. {caption}"
    rows = np.arange(len(weights))
    return Plot(
        results.pool.title,
        Axis.create_percent_axis("Weight", weights.max()),
        Axis.create_row_axis(list(weights.index)),
        [
            PlotSeries.from_segments("bar", 0, weights, rows, BLUE, ""),
            PlotSeries("circle", weights, rows, BLUE),
        ],
        caption,
        row_height=22,
    )


def build_error_correlation_table(results: StudyResults, max_pairs: int = 8) -> Table:
    """Return up to `max_pairs` pairs of experts whose errors are the most strongly correlated."""
    if len(experts := results.panel.experts) > _MAX_CORRELATED_EXPERTS:
        return []
    matrix = np.triu(np.nan_to_num(compute_error_correlation(results.panel).to_numpy()), 1)
    pairs = sorted(
        np.argwhere(matrix >= _MIN_REPORTED_CORRELATION).tolist(),
        key=lambda pair: -matrix[tuple(pair)],
    )
    rows = [[f"{experts[a]} and {experts[b]}", f"{matrix[a, b]:.2f}"] for a, b in pairs[:max_pairs]]
    return [["Experts whose errors are most alike", "Correlation"], *rows] if rows else []


def build_tag_percentile_table(results: StudyResults) -> Table:
    """Return each target's pooled percentiles for the whole panel and for each tag."""
    by_tag = results.tag_percentiles
    rows = [["Target", "Everyone", *by_tag]]
    for question in results.panel.questions if by_tag else ():
        cells = [
            " / ".join(format_percentiles(table.loc[question.id].to_numpy()))
            if question.id in table.index
            else MISSING
            for table in (results.pool.percentiles, *by_tag.values())
        ]
        if not question.is_seed:
            rows.append([question.label, *cells])
    return rows if rows[1:] else []


def build_exclusion_table(results: StudyResults) -> Table:
    rows = [
        [
            results.display_names[reason.expert]
            if reason.expert
            else f"Question {reason.question}",
            results.get_visible_text(reason) or "Not released",
        ]
        for reason in list_exclusion_reasons(results.state)
    ]
    return [["Excluded", "Reason"], *sorted(rows)] if rows else []
