"""Robustness and out-of-sample results, as charts with a sentence on what they show."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elicit_widgets.analysis.correction.hold_out import build_hold_out_data, run_hold_out
from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.analysis.progress import Progress
from elicit_widgets.analysis.resampling import build_robustness_table, cross_validate_panel
from elicit_widgets.formatting import Table, format_count, format_number
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.ui.plot import BLUE, GREY, Axis, Plot, PlotSeries


class EvaluationReport(NamedTuple):
    """A robustness or out-of-sample evaluation, as a summary sentence, plots and a table."""

    summary: str
    plots: list[Plot]
    table: Table


def build_dot_plot(
    title: str, axis: Axis, values: FloatSeries, reference: float, label: str
) -> Plot:
    """Plot a dot per item of `values`, with a vertical line at `reference` named `label`."""
    rows = np.arange(len(values))
    series = [
        PlotSeries("dashed", [reference, reference], [-0.6, len(rows) - 0.4], GREY, label),
        PlotSeries.from_segments("thin", reference, values, rows, BLUE, ""),
        PlotSeries("circle", values, rows, BLUE),
    ]
    return Plot(title, axis, Axis.create_row_axis(list(values.index)), series, row_height=22)


def build_coverage_and_loss_plots(
    table: pd.DataFrame, levels: tuple[float, ...], baseline: str
) -> list[Plot]:
    nominal, loss = levels[-1] - levels[0], table["loss"]
    loss_axis = Axis.create_linear_axis(
        "Pinball loss (lower is better)", min(loss.min(), 0.9), max(loss.max(), 1.1)
    )
    return [
        build_dot_plot(
            "Truths caught",
            Axis.create_percent_axis("Coverage"),
            table["coverage"],
            nominal,
            f"Aim: {nominal:.0%}",
        ),
        build_dot_plot("Loss", loss_axis, loss, 1, baseline),
    ]


def evaluate_robustness(
    results: StudyResults, leave_out: str, up_to: int = 1, progress: Progress = False
) -> EvaluationReport:
    """Summarize how the pool's scores change with up to `up_to` seeds or experts left out."""
    alpha = results.settings.alpha
    cases = build_robustness_table(
        results.panel, leave_out, up_to, results.effective_weights, alpha, progress
    )
    base, others = cases.iloc[0], cases.iloc[1:].dropna()
    noun = "seed question" if leave_out == "questions" else "expert"
    failed_count = len(cases) - 1 - len(others)
    unweighted = (
        f" In {format_count(failed_count, 'case')}, nobody is left with any weight."
        if failed_count
        else ""
    )
    if others.empty or np.isnan(base["combined"]):
        return EvaluationReport(f"There is no pool to compare.{unweighted}", [], [])
    change = (others["combined"] - base["combined"]).abs().to_numpy()
    largest = others.iloc[np.argsort(-change, kind="stable")[:12]]
    below_count = int((others["calibration"] < 0.05).sum())
    sentence = (
        f"With {'one ' + noun if up_to == 1 else f'up to {format_count(up_to, noun)}'} left out, "
        f"the "
        f"pool's combined score of {format_number(base['combined'], 2)} moves between "
        f"{format_number(others['combined'].min(), 2)} and "
        f"{format_number(others['combined'].max(), 2)}, most "
        f"of all without {largest.index[0]}. Its calibration is below 0.05 in {below_count} of "
        f"{format_count(len(others), 'case')}.{unweighted}"
    )
    plots = [
        build_dot_plot(
            f"{label} without each (largest changes)",
            Axis.create_linear_axis(label, 0, max(largest[column].max(), base[column])),
            largest[column],
            base[column],
            "Nothing left out",
        )
        for column, label in (("calibration", "Calibration"), ("information", "Information"))
    ]
    return EvaluationReport(sentence, plots, [])


def evaluate_pooling_methods(
    results: StudyResults, train: int | None = None, progress: Progress = False
) -> EvaluationReport:
    """Summarize the cross-validation of the pooling methods, with `train` training seeds."""
    table = cross_validate_panel(results.panel, train, progress=progress)
    table = table.rename(
        index=lambda name: POOLING_METHODS[name.split(",")[0]].label or name.capitalize()
    )
    best = str(table["loss"].idxmin())
    sentence = (
        f"On seed questions that the weights had not seen, the lowest loss came from "
        f"“{best}”, whose ranges caught {table['coverage'][best]:.0%} of the truths. "
        f"With {format_count(len(results.panel.seed_ids), 'seed')}, small differences can be "
        f"chance."
    )
    rows = [
        [str(name), f"{row.iloc[0]:.0%}", *(format_number(value, 3) for value in row.iloc[1:])]
        for name, row in table.iterrows()
    ]
    plots = build_coverage_and_loss_plots(table, results.state.levels, "Equal weights")
    return EvaluationReport(sentence, plots, [["Weights", *table.columns.str.capitalize()], *rows])


def evaluate_correction_methods(
    results: StudyResults, expert: str = "", progress: Progress = False
) -> EvaluationReport:
    """Summarize the hold-out validation of the correction methods, for `expert` or for all."""
    seed_records = build_hold_out_data(results.state, results.round)
    selected = {name: record for name, record in seed_records.items() if expert in ("", name)}
    result = run_hold_out(selected, progress=progress)
    titles = {"uncorrected": "Uncorrected"} | {
        name: method.title for name, method in METHODS.items()
    }
    table = result.summary.rename(index=titles)
    best = str(table["loss"].idxmin())
    sentence = (
        f"Fitted to half of the seeds and judged on the rest, 1,000 times, for "
        f"{format_count(len(result.experts), 'expert')}: stated ranges caught "
        f"{table['coverage'].iloc[0]:.0%} of the truths. The lowest loss came from “{best}”, whose "
        f"ranges caught {table['coverage'][best]:.0%}."
    )
    header = [
        "Method",
        "Coverage",
        "Loss",
        "P-P RMSE",
        "Experts with a lower RMSE",
        "Has a solution",
    ]
    rows = [
        [str(name), f"{row['coverage']:.0%}", f"{row['loss']:.2f}", f"{row['rmse']:.3f}",
         f"{row['improved']:.0f}", f"{row['solved']:.0%}"]
        for name, row in table.iterrows()
    ]  # fmt: skip
    plots = build_coverage_and_loss_plots(table, results.state.levels, "No correction")
    return EvaluationReport(sentence, plots, [header, *rows])
