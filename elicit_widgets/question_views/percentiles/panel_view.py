"""Plots and tables of the panel's answers to one percentile question."""

from itertools import compress, cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from elicit_widgets.analysis.pooling import Pool
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import (
    Table,
    format_list,
    format_number,
    format_ordinal,
    format_percent,
    format_percentiles,
    format_quantity,
)
from elicit_widgets.question_views.presenter import PlotOptions
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import from_analysis_scale, to_analysis_scale
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    Axis,
    Plot,
    PlotSeries,
)

_MIN_VISIBLE_WIDTH = 0.02  # as a fraction of the axis


def _join_lines_with_nan(x: Array, y: Array) -> tuple[Array, Array]:
    """Flatten the rows of `x` and `y` into one series, with a NaN between consecutive lines."""
    x, y = np.broadcast_arrays(x, y)
    gaps = np.full((len(x), 1), np.nan)
    return np.c_[x, gaps].ravel(), np.c_[y, gaps].ravel()


def _build_step_density(knots: Array, probabilities: Array) -> tuple[Array, Array]:
    """Return the outline of the density whose CDF interpolates (`knots`, `probabilities`)."""
    heights = np.diff(probabilities) / np.maximum(np.diff(knots), 1e-200)
    zeros = np.zeros((*heights.shape[:-1], 1))
    return knots.repeat(2, -1), np.concatenate([zeros, heights.repeat(2, -1), zeros], axis=-1)


class _StyledPool(NamedTuple):
    """A pool to display, with its color, legend title and row label."""

    pool: Pool
    color: str
    title: str
    label: str


def _list_visible_pools(results: StudyResults) -> list[_StyledPool]:
    colors = [ORANGE, SKY, PURPLE] if results.global_weight_pool else [ORANGE, PURPLE]
    entries = [
        _StyledPool(pool, color, pool.title, f"Pool: {pool.scheme}")
        for pool, color in zip(results.visible_pools, colors, strict=False)
    ]
    if results.shows_corrected_answers:
        pool = results.corrected_pool
        title = f"{pool.title}, on corrected answers"
        entries.insert(1, _StyledPool(pool, RED, title, "Pool of corrected"))
    if pool_before := results.previous_round_pool:
        title = f"{pool_before.title}, round {results.round - 1}"
        entries.insert(
            1, _StyledPool(pool_before, GREY, title, f"Pool in round {results.round - 1}")
        )
    return entries


def _list_tag_pools(results: StudyResults, question_id: str) -> list[_StyledPool]:
    """List the whole panel's pool, and the pool of each expert tag that has `question_id`.

    These replace the alternative weightings in the plots.
    """
    entries = [_StyledPool(results.pool, ORANGE, results.pool.title, "Pool: everyone")]
    for (tag, pool), color in zip(results.tag_pools.items(), cycle([SKY, PURPLE, RED, GREY])):
        if question_id in results.tag_percentiles[tag].index:
            entries.append(_StyledPool(pool, color, tag, f"Pool: {tag}"))
    return entries


def _needs_log_axis(percentiles: Array) -> bool:
    """Return whether most ranges are positive, and a linear axis shrinks over a third to points."""
    is_too_narrow = np.ptp(percentiles, axis=1) < _MIN_VISIBLE_WIDTH * np.ptp(percentiles)
    return bool(is_too_narrow.mean() > 1 / 3 and (percentiles[:, 0] > 0).mean() >= 0.8)


class PercentilePanelViewBuilder:
    """Builds the plots, tables and text for the panel's answers to one percentile question.

    The plots use the view's scale (`is_log`), which can differ from the question's scale.
    """

    def __init__(self, results: StudyResults, question_id: str, options: PlotOptions) -> None:
        self.results, self.options, panel = results, options, results.panel
        self.row = [question.id for question in panel.questions].index(question_id)
        self.question = panel.questions[self.row]
        self.answered = panel.model.answered_mask[self.row]
        self.expert_labels = list(compress(panel.experts, self.answered))
        self.percentiles = panel.answers[self.row, self.answered]
        consensus = results.state.get_valid_consensus(question_id)
        self.consensus: tuple[float, ...] = consensus.value if consensus else ()
        pools = (
            _list_tag_pools(results, question_id)
            if options.by_tag
            else _list_visible_pools(results)
        )
        self.pools = [entry for entry in pools if question_id in entry.pool.percentiles.index]
        prefers_log = self.question.log or _needs_log_axis(self.percentiles)
        positive = self.percentiles[self.percentiles > 0]
        allows_log = self.question.log or bool(positive.size and np.ptp(np.log(positive)) > 1e-6)
        self.is_log = allows_log and (prefers_log if options.log is None else options.log)
        self.values = self._to_view_scale(self.percentiles)
        self.limits = self._to_view_scale(self.question.limits)

    def _to_view_scale(self, values: ArrayLike) -> Array:
        """Convert `values` from the question's unit to the view's scale.

        In a log view of a linear question, values of 0 or less are clamped to the left edge.
        """
        if self.is_log and not self.question.log:
            values = np.maximum(values, self.percentiles[self.percentiles > 0].min() / 3)
        return to_analysis_scale(values, self.is_log)

    def _analysis_to_view_scale(self, transformed: Array) -> Array:
        is_same_scale = self.is_log == self.question.log
        return (
            transformed
            if is_same_scale
            else self._to_view_scale(from_analysis_scale(transformed, self.question.log))
        )

    def _get_scaled_pool_percentiles(self, pool: Pool) -> Array:
        """Return the percentiles of `pool` on the view's scale."""
        return self._to_view_scale(pool.percentiles.loc[self.question.id].to_numpy())

    def _build_axis(self, *extra_values: Array) -> Axis:
        """Build an axis that spans the answers, pools, consensus, truth and `extra_values`."""
        truth = [self.question.truth] if self.question.is_seed else []
        others = self._to_view_scale([*self.consensus, *truth])
        pooled = [self._get_scaled_pool_percentiles(entry.pool) for entry in self.pools]
        extent = np.concatenate(
            [self.values.ravel(), *pooled, others, *map(np.ravel, extra_values)]
        )
        extent = extent.clip(*self.limits)
        scale = Question("view", unit=self.question.unit, scale="log" if self.is_log else "linear")
        return Axis.from_question(scale, np.nanmin(extent), np.nanmax(extent))

    def _add_truth_line(
        self, series: list[PlotSeries], low: float, high: float
    ) -> list[PlotSeries]:
        if not self.question.is_seed:
            return series
        truth = self._to_view_scale([self.question.truth] * 2)
        return [*series, PlotSeries("line", truth, [low, high], GREEN, "True value")]

    def _get_previous_answers_if_changed(self) -> Array:
        """Return the previous round's answers on the view's scale, with NaN for unchanged ones."""
        results, current = self.results, self.values
        previous = np.full(current.shape, np.nan)
        experts = {label: expert for expert, label in results.display_names.items()}
        for row, expert_label in enumerate(self.expert_labels if results.round > 1 else []):
            expert_id, previous_round = experts[expert_label], results.round - 1
            if values := results.state.get_valid_percentiles(
                expert_id, self.question.id, previous_round
            ):
                previous[row] = self._to_view_scale(values)
        return np.where((previous == current).all(1, keepdims=True), np.nan, previous)

    def plot_ranges(self) -> Plot:
        levels = self.results.state.levels

        def build_bars(values: Array, rows: Array, color: str, label: str) -> list[PlotSeries]:
            return build_range_bars(values, rows, levels, color, label)

        rows = np.arange(len(self.expert_labels))
        series, extra_values = build_bars(self.values, rows, BLUE, "Experts"), []
        previous = self._get_previous_answers_if_changed()
        is_changed = ~np.isnan(previous[:, 0])
        if is_changed.any():
            label = f"Round {self.results.round - 1}, for the {is_changed.sum()} who moved"
            series = build_bars(previous[is_changed], rows[is_changed] - 0.33, GREY, label) + series
            extra_values.append(previous)
        if self.results.shows_corrected_answers:
            corrected_percentiles = self.results.corrected_panel.answers[self.row, self.answered]
            corrected = self._to_view_scale(corrected_percentiles)
            series += build_bars(corrected, rows + 0.33, RED, "Corrected")
            extra_values.append(corrected)
        for row, entry in enumerate(self.pools, len(rows)):
            series += build_bars(
                self._get_scaled_pool_percentiles(entry.pool)[None],
                np.array([row]),
                entry.color,
                "",
            )
        labels = self.expert_labels + [entry.label for entry in self.pools]
        if self.consensus:
            consensus = self._to_view_scale([self.consensus])
            series += build_bars(consensus, np.array([len(labels)]), GREEN, "")
            labels.append("Consensus")
        clamp_note = (
            " Values of 0 or less lie at the left."
            if self.is_log and self.percentiles.min() <= 0
            else ""
        )
        return Plot(
            "Ranges",
            self._build_axis(*extra_values),
            Axis.create_row_axis(labels),
            self._add_truth_line(series, -0.6, len(labels) - 0.4),
            format_bars_caption(levels) + clamp_note,
            row_height=28 if extra_values else max(15, min(28, 260 // len(labels))),
        )

    def _compute_pool_cdf_and_pdf(self, pool: Pool, bounds: Array) -> tuple[Array, Array, Array]:
        """Return x values within `bounds` on the view's scale, and `pool`'s CDF and PDF at them."""
        curve, log = pool.get_question_distribution(self.question.id).curve, self.question.log
        if self.is_log == log:
            x = curve.get_plot_points(*bounds)
            return x, curve.cdf(x), curve.pdf(x)
        x = np.linspace(bounds[0], bounds[1], 400)
        probabilities = curve.cdf(
            np.nan_to_num(to_analysis_scale(from_analysis_scale(x, self.is_log), log), neginf=-1e3)
        )
        return x, probabilities, np.gradient(probabilities, (x[-1] - x[0]) / (len(x) - 1))

    def plot_cdfs_and_densities(self) -> tuple[Plot, Plot]:
        """Return a plot of the CDFs and a plot of the densities."""
        model = self.results.panel.model.with_extended_tails
        extents = [self._analysis_to_view_scale(model.intrinsic_range[self.row])]
        knots = self._analysis_to_view_scale(model.knots[self.row, self.answered])
        probabilities = np.r_[0, model.levels, 1]
        if (masses := self.results.panel.histograms.get(self.row)) is not None:
            probabilities = np.pad(masses[self.answered].cumsum(1), ((0, 0), (1, 0)))
            edges = self._to_view_scale(self.question.kind_definition.get_bin_edges(self.question))
            knots = np.broadcast_to(edges, probabilities.shape)
            is_nonempty = masses[self.answered].any(0)
            extents += [edges[:-1][is_nonempty], edges[1:][is_nonempty]]
        axis = self._build_axis(*extents)
        bounds = np.clip([axis.low, axis.high], *self.limits)
        cdfs = [
            PlotSeries(
                "thin", *_join_lines_with_nan(knots.clip(*bounds), probabilities), BLUE, "Experts"
            )
        ]
        densities, top, caption = [], 0.0, ""
        if self.options.each_expert or not self.pools:
            x, y = _build_step_density(knots, probabilities)
            densities.append(
                PlotSeries("thin", *_join_lines_with_nan(x.clip(*bounds), y), BLUE, "Experts")
            )
            top = float(np.median(y.max(1)))  # one very narrow answer must not flatten the rest
            caption = "The tallest of the experts' peaks may be cut off."
        for pool, color, title, _ in self.pools:
            x, cdf, y = self._compute_pool_cdf_and_pdf(pool, bounds)
            top = max(top, y.max())
            cdfs.append(PlotSeries("line", x, cdf, color, title))
            kind = "filled" if pool is self.results.pool else "line"
            densities.append(PlotSeries(kind, np.r_[x[0], x, x[-1]], np.r_[0, y, 0], color, title))
        if self.consensus:
            consensus = self._to_view_scale(self.consensus)
            cdfs.append(
                PlotSeries("diamond", consensus, self.results.state.levels, GREEN, "Consensus")
            )
        cdf_axis, density_axis = (
            Axis.create_percent_axis("Chance of a lower value"),
            Axis.create_density_axis("Density", top or 1),
        )
        return (
            Plot("Cumulative distributions", axis, cdf_axis, self._add_truth_line(cdfs, 0, 1)),
            Plot(
                "Densities",
                axis,
                density_axis,
                self._add_truth_line(densities, 0, density_axis.high),
                caption,
            ),
        )

    def build_answers_table(self) -> Table:
        unit = f" ({self.question.unit})" if self.question.unit else ""
        rows = [[f"Expert{unit}", *map(format_ordinal, self.results.state.levels)]]
        for label, values in zip(self.expert_labels, self.percentiles.tolist(), strict=True):
            is_direct = self.question.kind_definition.takes_percentiles
            rows.append(
                [
                    label,
                    *(
                        [format_number(value, 15) for value in values]
                        if is_direct
                        else format_percentiles(values)
                    ),
                ]
            )
        return rows

    def describe_results(self) -> list[str]:
        sentences = []
        if self.question.is_seed:
            truth = self.question.truth
            hit_count = int(
                ((self.percentiles[:, 0] <= truth) & (truth <= self.percentiles[:, -1])).sum()
            )
            truth_text = self.question.kind_definition.format_truth(self.question)
            sentences.append(
                f"The true value is {truth_text}, inside {hit_count} of {len(self.percentiles)} "
                f"ranges."
            )
        if comparison := self.results.pool.recalibration_comparisons.get(self.question.id):
            sentences.append(comparison.describe("The predictive pool"))
        if outliers := self.results.pool.outliers.get(self.question.id):
            sentences.append(
                f"Far from the others, and so given little weight: {format_list(outliers)}."
            )
        if 2 * len(self.expert_labels) < (expert_count := len(self.results.panel.experts)):
            sentences.append(
                f"Only {len(self.expert_labels)} of {expert_count} experts answered this."
            )
        if (
            self.results.panel.point_mass_mask[self.row]
            and self.question.id in self.results.pool.percentiles.index
        ):
            sentences += self._describe_point_masses()
        return sentences

    def _describe_point_masses(self) -> list[str]:
        pooled = self.results.pool.get_question_distribution(self.question.id)
        tied = np.unique(self.percentiles[:, 1:][np.diff(self.percentiles) == 0]).tolist()
        return [
            f"The pool's chance of exactly {format_quantity(value, self.question.unit)} is "
            f"{format_percent(pooled.mass(value))}."
            for value in tied
        ]

    def build_pools_table(self) -> Table:
        unit = f" ({self.question.unit})" if self.question.unit else ""
        header = [f"Pooled percentiles{unit}", *map(format_ordinal, self.results.state.levels)]
        rows = [header]
        for entry in self.pools:
            values = entry.pool.percentiles.loc[self.question.id].to_numpy()
            rows.append([entry.title, *format_percentiles(values, self.question.limits)])
        if self.consensus:
            rows.append(["Consensus", *(format_number(value, 15) for value in self.consensus)])
        return rows
