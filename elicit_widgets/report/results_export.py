"""Exports results and samples as a workbook or as CSV files."""

import math
from os import PathLike
from pathlib import Path

import pandas as pd

from elicit_widgets.analysis.fitting.question_result import QuestionResult
from elicit_widgets.analysis.recalibration import build_recalibration_table
from elicit_widgets.errors import InputError, validate_count
from elicit_widgets.formats import workbook_metadata
from elicit_widgets.formats.tables import output
from elicit_widgets.formats.tables.headers import format_level_header
from elicit_widgets.formats.writing import write_files_atomically
from elicit_widgets.question_views import PRESENTERS
from elicit_widgets.question_views.joint import views
from elicit_widgets.results.recalibration import (
    describe_recalibrated_results,
    list_recalibration_notes,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.distribution import Seed
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.settings import Alpha, Overshoot, Weights
from elicit_widgets.study.study import Study

_MAX_CELLS = {".csv": 10_000_000, ".xlsx": 1_000_000}


def _dataframe_to_rows(frame: pd.DataFrame) -> output.Rows:
    frame = frame.reset_index()
    header = [
        format_level_header(name) if isinstance(name, float) else name for name in frame.columns
    ]
    return [header, *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def _non_finite_to_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _build_distribution_table(
    outcomes: list[QuestionResult], levels: tuple[float, ...]
) -> pd.DataFrame:
    """Tabulate the percentiles, moments and fitted distribution of each of `outcomes`."""
    rows = {}
    for outcome in outcomes:
        row: dict[str | float, object] = {"result": outcome.source_title}
        row |= {"wording": outcome.question.wording, "in units of": outcome.question.unit}
        row |= dict(zip(levels, outcome.percentiles, strict=True))
        row |= {
            "mean": _non_finite_to_none(outcome.distribution.mean()),
            "deviation": _non_finite_to_none(outcome.distribution.std()),
        }
        if fit := outcome.fit:
            row |= {
                "distribution": fit.formula,
                "misfit": fit.misfit,
            }
            row |= {f"parameter {name}": value for name, value in fit.parameters.items()}
            row["r_code"] = fit.code("r", outcome.question.id)
        if note := outcome.family_fallback_note:
            row["note"] = note
        rows[outcome.question.id] = row
    comparisons = [
        outcome.recalibration_comparison for outcome in outcomes if outcome.recalibration_comparison
    ]
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("question")
    return table.join(build_recalibration_table(comparisons))


def build_result_sheets(results: StudyResults) -> dict[str, output.Rows]:
    answered = results.list_answered_questions()
    frames: dict[str, pd.DataFrame] = {}
    for kind, presenter in PRESENTERS.items():
        if questions := [question for question in answered if question.kind == kind]:
            frames |= presenter.build_result_tables(results, questions)
    if len(results.probability_panel.seed_losses):
        frames["Chance scores"] = results.probability_panel.build_expert_score_table()
    if outcomes := results.list_question_results():
        frames["Distributions"] = _build_distribution_table(outcomes, results.state.levels)
    frames |= views.build_joint_distribution_tables(results)
    if not frames:
        raise InputError("The study has no finished answers, so it has no results yet.")
    return {name: _dataframe_to_rows(frame) for name, frame in frames.items()}


def serialize_results_workbook(results: StudyResults) -> bytes:
    about_rows = [
        *workbook_metadata.build_about_rows(workbook_metadata.CONTENT_RESULTS),
        ["title", results.title],
        ["round", results.round],
    ]
    about_rows += [["note", note] for note in list_recalibration_notes(results)]
    workbook = output.build_workbook(
        build_result_sheets(results) | {workbook_metadata.SHEET_TITLE: about_rows}, []
    )
    if "Distributions" in workbook:  # open the workbook on the chosen results
        workbook.active.sheet_view.tabSelected = False
        workbook.active = workbook["Distributions"]
    return output.serialize_xlsx(workbook)


@with_argument_validation
def write_results(
    study: Study,
    path: str | PathLike[str],
    *,
    names: bool = False,
    overwrite: bool = False,
    weights: Weights | None = None,
    alpha: Alpha | None = None,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    method: str | None = None,
    round: int | None = None,
) -> list[Path]:
    """Write scores, weights, and pooled and corrected percentiles.

    Args:
        study: The study to analyze.
        path: An .xlsx file, which gets a sheet per table, or a .csv path, which gets a file per
            table. "out.csv" becomes "out-scores.csv" and so on.
        names: Whether to show the experts' names. Otherwise they have the report's aliases.
        overwrite: Whether to replace a file that the study was read from.
        weights, alpha, overshoot, power, round: As for `pool`. They default to the study's
            settings.
        method: As for `correct`.

    Returns:
        The paths of the files written.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> [path.name for path in ew.write_results(study, "results.xlsx")]
        ['results.xlsx']
    """
    settings = study.settings.with_changes(
        weights=weights, alpha=alpha, overshoot=overshoot, power=power, method=method
    )
    return save_results(
        StudyResults(study, settings, round=round, anonymous=not names), path, overwrite
    )


def serialize_samples(results: StudyResults, suffix: str, size: int, seed: Seed) -> bytes:
    """Return `size` joint draws from `results`, as CSV or XLSX according to `suffix`."""
    if suffix not in (".csv", ".xlsx"):
        raise InputError("Samples are written as a CSV table (.csv) or an Excel workbook (.xlsx).")
    outcomes = results.list_question_results()
    if not (
        outcomes := [outcome for outcome in outcomes if not outcome.question.is_seed] or outcomes
    ):
        raise InputError("Samples are of quantities, and none of those has a result yet.")
    question_ids = results.joint.expand_share_groups(outcome.question.id for outcome in outcomes)
    validate_count("The number of draws", size, _MAX_CELLS[suffix] // len(question_ids))
    table = results.joint.sample(size, seed=seed)
    derived = [name for name in results.state.derived if name in table]
    table = table[[*question_ids, *derived]]
    rows = [list(table.columns), *table.to_numpy().tolist()]
    if suffix == ".csv":
        return output.serialize_csv(rows)
    about_rows = [
        *workbook_metadata.build_about_rows(workbook_metadata.CONTENT_RESULTS),
        ["seed", str(seed)],
    ]
    if note := describe_recalibrated_results(results, question_ids):
        about_rows.append(["note", note])
    return output.serialize_xlsx(
        output.build_workbook({"Samples": rows, workbook_metadata.SHEET_TITLE: about_rows}, [])
    )


@with_argument_validation
def write_samples(
    study: Study,
    path: str | PathLike[str],
    size: int = 10_000,
    *,
    seed: int | None = 1,
    round: int | None = None,
    names: bool = False,
) -> None:
    """Write joint draws of each target's chosen result and of each derived quantity.

    Args:
        study: The study to sample. If it has no targets, its seed questions are sampled.
        path: A .csv file of up to 10 million numbers, or an .xlsx file of up to 1 million.
        size: The number of draws, one per row.
        seed: The seed for NumPy's random generator.
        round: The round to use. The default is the latest.
        names: Whether to keep experts' names in the question ids that head the columns.

    Examples:
        >>> import pandas as pd
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> ew.write_samples(study, "samples.csv", 100)
        >>> pd.read_csv("samples.csv").shape
        (100, 1)
    """
    target = Path(path).expanduser()
    study.get_current_state()
    results = StudyResults(study, round=round, anonymous=not names)
    data = serialize_samples(results, target.suffix.lower(), size, seed)
    write_files_atomically({target: data}, study, overwrite=False)


def save_results(
    results: StudyResults, path: str | PathLike[str], overwrite: bool = False
) -> list[Path]:
    """Write `results` to one .xlsx file, or to one .csv file per table. Return their paths."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(
            f"{target.name}: results are written as an Excel workbook (.xlsx) or CSV tables (.csv)."
        )
    if target.suffix.lower() == ".xlsx":
        files = {target: serialize_results_workbook(results)}
    else:
        sheets = build_result_sheets(results).items()
        parts = {
            name.lower().replace(" ", "-"): output.serialize_csv(rows) for name, rows in sheets
        }
        files = {target.with_stem(f"{target.stem}-{part}"): data for part, data in parts.items()}
    write_files_atomically(files, results.study, overwrite)
    return list(files)
