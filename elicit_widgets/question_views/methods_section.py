"""The content of the collapsed section on correction methods and their fitted parameters."""

import numpy as np

from elicit_widgets.analysis.correction.correction import Correction
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.formatting import format_count, format_number, format_percentiles
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.stats.pp_plot import compute_pp_rmse
from elicit_widgets.ui.blocks import Block, Menu, MenuOption, Switch
from elicit_widgets.ui.commands import SetCorrectionMethod, SetInSampleCorrection

METHODS_INTRODUCTION = (
    "This section is for those who want the statistics, and you do not need it to answer."
)


def build_method_controls(method: str, *, in_sample: bool) -> list[Block]:
    """Build the menu that selects `method`, and the switch for `in_sample`."""
    options = [
        MenuOption(definition.title, SetCorrectionMethod(name))
        for name, definition in METHODS.items()
    ]
    switch_label = "Let a correction use its own question's true value (in-sample fit)"
    return [
        Menu("method", "Method", options, list(METHODS).index(method)),
        Switch("in-sample", switch_label, in_sample, SetInSampleCorrection(not in_sample)),
    ]


def build_parameter_table(
    fit: Correction,
    answer_fit: Correction | None = None,
    answer: PercentileAssessments | None = None,
) -> Rows:
    """Build the table of the parameters of `fit`, which is fitted to all the seeds.

    If `answer_fit` is given, a first column has the parameters with which it corrects `answer`.
    """
    labels, values, neutral_values = zip(*fit.summary(), strict=True)
    prefix = "Typical of" if fit.method == "predictive" else "Fitted to"
    columns = {f"{prefix} {format_count(len(fit.truths), 'answer')}": values}
    if answer_fit and answer:
        columns = {"Used for this answer": answer_fit.compute_applied_parameters(answer)} | columns
    cells = ([format_number(value, 3) for value in column] for column in columns.values())
    return [
        ["Parameter", *columns, "No change"],
        *map(list, zip(labels, *cells, neutral_values, strict=True)),
    ]


def _describe_predictive_calculation(fit: Correction, answer: PercentileAssessments) -> str:
    """Return the arithmetic by which the predictive `fit` corrects the single `answer`."""
    parameters = fit.compute_applied_parameters(answer)
    shift, lower, upper = (format_number(abs(value), 3) for value in parameters)
    corrected = fit.adjust_assessments(answer)
    low, median, high = format_percentiles(
        np.r_[corrected.values[0, 0], corrected.median, corrected.values[0, -1]]
    )
    stated_median = format_number(answer.median.item(), 10 if not answer.log.item() else 4)
    lower_spread, upper_spread = (
        format_number(spread.item(), 4)
        for spread in (answer.lower_half_width, answer.upper_half_width)
    )
    move = f"− {shift} × {lower_spread}" if parameters[0] < 0 else f"+ {shift} × {upper_spread}"
    return (
        f"Here{', in natural logarithms,' if answer.log.item() else ''} the new median is "
        f"{stated_median} {move} ≈ {median}, the low value is {median} − {lower} × {lower_spread} "
        f"≈ {low}, and the high value is {median} + {upper} × {upper_spread} ≈ {high}."
    )


def describe_parameters(fit: Correction, answer: PercentileAssessments | None = None) -> str:
    """Return how the parameters of `fit` apply to `answer`, or to the seeds if it is None."""
    sentences = [
        "A spread is the distance from the median to the low or the high value. The correction "
        "multiplies it and measures it from the new median, within the question's limits."
    ]
    if fit.method == "predictive":
        sentences.append("A move of 1 takes the median to the high value, and −1 to the low one.")
        if answer:
            sentences.append(_describe_predictive_calculation(fit, answer))
        sentences.append(
            "Each answer gets its own multipliers, which depend on how wide and how lopsided it "
            "is, so they differ from the typical ones."
        )
    if np.any((answer or fit.seeds).log):
        sentences.append(
            "On a log scale, all this applies to the natural logarithms: with a median of 100 and "
            "a high value of 1000, a spread multiplier of 2 gives 10 000."
        )
    return " ".join(sentences)


def describe_curve_errors(stated_pit_values: Array, corrected_pit_values: Array) -> str:
    """Return a sentence on the RMSE of the P-P curves through the two sets of PIT values."""
    stated_error, corrected_error = (
        f"{100 * float(compute_pp_rmse(pit_values)):.1f}"
        for pit_values in (stated_pit_values, corrected_pit_values)
    )
    return (
        "The calibration curve's typical distance from the diagonal (the root mean square error, "
        "measured at plotting positions near the middle of each step) "
        f"is {stated_error} percentage points as stated, and {corrected_error} as corrected."
    )
