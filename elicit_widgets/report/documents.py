"""Writes the report and the experts' private feedback sheets."""

from os import PathLike
from pathlib import Path

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.formats.writing import write_files_atomically
from elicit_widgets.report.builder import build_report_parts
from elicit_widgets.report.feedback_sheets import (
    render_feedback_and_lock_answers,
    render_feedback_zip_and_lock_answers,
)
from elicit_widgets.report.html_pages import render_template
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.settings import Alpha, Overshoot, Weights
from elicit_widgets.study.study import Study
from elicit_widgets.ui.markdown import MarkdownAssetStore
lazy from elicit_widgets.report.docx_writer import render_docx


def render_report(results: StudyResults, suffix: str = ".html") -> bytes:
    """Return the report on `results`, as Word if `suffix` is ".docx" and otherwise as HTML."""
    if not results.list_reported_questions():
        raise InputError("The study has no finished answers, so there is nothing to report yet.")
    parts, images = build_report_parts(results), results.state.images
    if suffix == ".docx":
        return render_docx(results.title, parts, images)
    page = render_template(
        "report.html",
        title=results.title,
        parts=parts,
        markdown=MarkdownAssetStore(images).render_html_with_inline_images,
    )
    return page.encode()


def _parse_output_path(path: str | PathLike[str], *suffixes: str) -> Path:
    """Return `path` with "~" expanded. Raise `InputError` unless it has one of `suffixes`."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise InputError(f"{target.name}: the name must end in one of {', '.join(suffixes)}.")
    return target


@with_argument_validation
def write_report(
    study: Study,
    path: str | PathLike[str],
    *,
    names: bool = False,
    weights: Weights | None = None,
    alpha: Alpha | None = None,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    show_corrected: bool | None = None,
    method: str | None = None,
    round: int | None = None,
) -> None:
    """Write the report as a single HTML file or a Word document.

    Args:
        study: The study to report on.
        path: An .html file, which a browser can print as a PDF, or a .docx file.
        names: Whether to show the experts' names and all text that is not marked private. Otherwise
            experts have aliases, and only released text is shown.
        weights, alpha, overshoot, power, round: As for `pool`. They default to the study's
            settings.
        show_corrected, method: Whether to show the answers as corrected by `method`, and their
            pool, next to the stated ones. They default to the study's settings.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> ew.write_report(study, "report.html")
    """
    settings = study.settings.with_changes(
        weights=weights,
        alpha=alpha,
        overshoot=overshoot,
        power=power,
        method=method,
        show_corrected=show_corrected,
    )
    results = StudyResults(study, settings, round=round, anonymous=not names)
    target = _parse_output_path(path, ".html", ".htm", ".docx")
    write_files_atomically(
        {target: render_report(results, target.suffix.lower())}, study, overwrite=False
    )


@with_argument_validation
def write_feedback(study: Study, expert: str | None, path: str | PathLike[str]) -> None:
    """Write an expert's private feedback sheet, and lock the answers whose truths it shows.

    The operation is atomic: either the file is written and the answers are locked, or neither.

    Args:
        study: The study that the expert answered.
        expert: The expert's id, or None for all experts.
        path: An .html file, or a .zip file if `expert` is None.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", truth=12.5)
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> ew.write_feedback(study, "E1", "feedback.html")
    """
    target = (
        _parse_output_path(path, ".zip")
        if expert is None
        else _parse_output_path(path, ".html", ".htm")
    )
    is_written = False
    try:
        with study.transaction():
            data = (
                render_feedback_zip_and_lock_answers(study)
                if expert is None
                else render_feedback_and_lock_answers(study, expert)
            )
            write_files_atomically({target: data}, study, overwrite=False)
            is_written = True
    except StorageError:
        if is_written:  # the file was written, but storing the lock failed
            target.unlink()
        raise
