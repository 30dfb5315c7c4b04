"""The `elicit` command. Each subcommand imports only what it needs."""

import io
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import (
    escape_unprintable,
    format_count,
    format_list,
    format_text_table,
)
from elicit_widgets.study.values import has_study_file_suffix
lazy from elicit_widgets.formats.import_choices import ImportOptions
lazy from elicit_widgets.formats.merge.merge import merge as merge_files
lazy from elicit_widgets.formats.reading import load_study
lazy from elicit_widgets.formats.sources import group_sources, is_table_source
lazy from elicit_widgets.launcher import launch_jupyterlab, prepare_study_file
lazy from elicit_widgets.report import study_export
lazy from elicit_widgets.report.documents import write_feedback, write_report
lazy from elicit_widgets.report.questionnaire import pack as pack_questionnaire
lazy from elicit_widgets.report.results_export import save_results
lazy from elicit_widgets.results import panel_tables, probability_tables
lazy from elicit_widgets.results.recalibration import list_recalibration_notes
lazy from elicit_widgets.results.results import StudyResults
lazy from elicit_widgets.room.room import Room
lazy from elicit_widgets.study.operations.releases import list_texts_pending_release
lazy from elicit_widgets.study.storage.recovery import recover as recover_study
lazy from elicit_widgets.study.study import Study

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
Files = Annotated[list[Path], typer.Argument(help="Study files, in any format that can be read.")]
OutputPath = Annotated[Path, typer.Option("-o", "--out", help="The file to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Allow replacing a study file.")]
Column = Annotated[list[str] | None, typer.Option(help="Map a table's header to ours: min=p5.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, if 1,200 could be either.")]
Encoding = Annotated[str | None, typer.Option(help="Of all the text files: windows-1250.")]
Dates = Annotated[str | None, typer.Option(help="day-first or month-first, if it could be either.")]
_setting_option = partial(typer.Option, show_default="the study's own")
Weights = Annotated[
    str | None,
    _setting_option(help="auto, predictive, global, item, equal, score, quantiles or user."),
]
Alpha = Annotated[str | None, _setting_option(help='The calibration cut-off, or "optimal".')]
Overshoot = Annotated[float | None, _setting_option(help="Of the intrinsic range.")]
Power = Annotated[float | None, _setting_option(help="The calibration power, up to 1.")]
Round = Annotated[int | None, typer.Option(help="By default the latest.")]


@app.callback()
def elicit() -> None:
    """Expert elicitation in JupyterLab."""


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {escape_unprintable(note)}", err=True)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context) -> None:
    """elicit lab [STUDY]: open a study in JupyterLab, or an example.

    Other formats are first copied to a .elicit file in this folder.
    Options after it, such as --no-browser or --port=9000, go to JupyterLab.
    """

    options = list(context.args)
    positional_indices = [
        index for index, argument in enumerate(options) if not argument.startswith("-")
    ]
    # An argument after an option is that option's value, unless it is an existing file.
    index = next(
        (index for index in positional_indices if index == 0 or Path(options[index]).is_file()),
        None,
    )
    path, notes = prepare_study_file(None if index is None else Path(options.pop(index)))
    _print_notes(notes)
    typer.echo(f"Answers are saved in {path}")
    launch_jupyterlab(path, options)


def _load_study_and_print_notes(
    files: list[Path], column: list[str] | None = None, **options: Any
) -> Study:
    """Read `files` as one study, and print the reader's notes."""

    study = load_study(files, ImportOptions(_parse_key_value_pairs(column), **options))
    _print_notes(study.notes)
    return study


def _parse_key_value_pairs(pairs: list[str] | None) -> dict[str, str]:
    """Parse command-line `pairs` of the form SOURCE=TARGET into a dictionary."""
    return {source: target for source, _, target in (pair.rpartition("=") for pair in pairs or [])}


def _parse_settings(
    weights: str | None, alpha: str | None, overshoot: float | None, power: float | None
) -> dict[str, Any]:
    try:
        cutoff = alpha if alpha in (None, "optimal") else float(alpha or "")
    except ValueError as error:
        raise InputError(f'--alpha takes a number or "optimal", not {alpha!r}.') from error
    return {"weights": weights, "alpha": cutoff, "overshoot": overshoot, "power": power}


@app.command()
def score(
    files: Files,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="Write the pooled answers too: .xlsx or .csv."),
    ] = None,
    names: Annotated[
        bool, typer.Option("--names", help="Show experts' names in the file, in place of aliases.")
    ] = False,
    weights: Weights = None,
    alpha: Alpha = None,
    overshoot: Overshoot = None,
    power: Power = None,
    round: Round = None,
    column: Column = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Print the Classical Model's table of experts and decision makers.

    Whole studies are scored one by one. Tables join the files that they are given with.
    """

    settings, groups = _parse_settings(weights, alpha, overshoot, power), group_sources(files, [])
    groups = [files] if is_table_source(groups[-1][0]) else groups
    if out and len(groups) > 1:
        raise InputError("--out takes the results of one study.")
    for study_files in groups:
        study = _load_study_and_print_notes(study_files, column, decimal=decimal, encoding=encoding)
        results = StudyResults(study, study.settings.with_changes(**settings), round=round)
        tables, probability_scores = [], probability_tables.build_probability_score_table(results)
        if results.has_percentiles or not probability_scores:
            tables += [
                format_text_table(panel_tables.build_classical_score_table(results)),
                format_text_table(panel_tables.build_pool_score_table(results)),
            ]
            tables.append(panel_tables.format_in_sample_caveat(results))
        if probability_scores:
            tables += [
                format_text_table(probability_scores),
                probability_tables.describe_pool_brier_score(results),
            ]
        tables += list_recalibration_notes(results)
        typer.echo("\n\n".join([escape_unprintable(study.title), *tables]) + "\n")
        _print_notes([note for note in results.list_warnings() if note not in study.notes])
        if out:
            save_results(
                StudyResults(study, results.settings, round=round, anonymous=not names), out
            )


@app.command()
def convert(
    files: Files,
    out: OutputPath,
    merge: Annotated[
        bool, typer.Option("--merge", help="Merge into an existing .elicit file.")
    ] = False,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what a merge would do.")] = False,
    skip_faulty: Annotated[
        bool, typer.Option("--skip-faulty", help="Merge the sound rows.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Merge older answers too.")] = False,
    question: Annotated[
        list[str] | None, typer.Option(help="Map a heading to a question: Q1=depth.")
    ] = None,
    person: Annotated[
        list[str] | None, typer.Option(help="Map a name to an expert: e1=E1.")
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(help="The unit of a question's answers: depth=m.")
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(help="A kind of change not to merge, such as withdrawals or new-experts."),
    ] = None,
    add_question: Annotated[
        list[str] | None, typer.Option(help="Add this question, which the study lacks.")
    ] = None,
    take: Annotated[
        list[str] | None, typer.Option(help="Take this answer even if it may be older: E1=depth.")
    ] = None,
    newer: Annotated[
        list[str] | None, typer.Option(help="The name of the newer of two undated files.")
    ] = None,
    round: Round = None,
    expert: Annotated[str | None, typer.Option(help="Whose answers, if no column says.")] = None,
    column: Column = None,
    headings: Annotated[
        str | None,
        typer.Option(help="What a table's headings are: questions, levels, experts, bins, rounds."),
    ] = None,
    header_row: Annotated[
        list[int] | None, typer.Option(help="The number of a row with headings, or 0 if none.")
    ] = None,
    outcome: Annotated[
        list[str] | None, typer.Option(help="What an event's coded outcome means: 9=unresolved.")
    ] = None,
    swap: Annotated[
        bool, typer.Option("--swap", help="Sort percentiles that were filled in from low to high.")
    ] = False,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
) -> None:
    """Read files as one study, and write it in the format that the output's suffix selects.

    The formats are a study file (.elicit), a table (.csv, .tsv), an Excel workbook (.xlsx),
    EXCALIBUR (.dtt) and Anduryl (.json).
    """

    read_options: dict[str, Any] = {
        "expert": expert,
        "experts": _parse_key_value_pairs(person),
        "headings": headings,
        "header_rows": header_row and [number for number in header_row if number],
        "outcomes": _parse_key_value_pairs(outcome),
        "swap": swap,
        "decimal": decimal,
        "dates": dates,
        "encoding": encoding,
    }
    if not merge:
        merge_options = dry_run, skip_faulty, force, question, unit, round
        if any((*merge_options, leave_out, add_question, take, newer)):
            raise InputError(
                "--dry-run, --skip-faulty, --force, --question, --unit, --leave-out, "
                "--add-question, --take, --newer and --round need --merge."
            )
        _print_notes(
            study_export.save_study(
                _load_study_and_print_notes(files, column, **read_options), out, overwrite
            )
        )
        return
    merge_result = merge_files(
        _open_merge_target(out),
        files,
        dry_run=dry_run,
        skip_faulty=skip_faulty,
        force=force,
        round=round,
        columns=_parse_key_value_pairs(column),
        questions=_parse_key_value_pairs(question),
        units=_parse_key_value_pairs(unit),
        add_questions=add_question or None,
        leave_out=leave_out or (),
        take=[pair for text in take or () for pair in _parse_key_value_pairs([text]).items()],
        newer=newer or (),
        **read_options,
    )
    if dry_run and len(rows := merge_result.to_rows(include_unchanged=False)) > 1:
        typer.echo(format_text_table(rows) + "\n")
    typer.echo("\n".join(map(escape_unprintable, repr(merge_result).splitlines())))


def _open_merge_target(path: Path) -> Study:
    """Open the existing .elicit file at `path`, or raise `InputError`."""

    if not has_study_file_suffix(path) or not path.is_file():
        raise InputError(f"A merge needs an existing .elicit file, and {path} is not one.")
    return Study(path)


@app.command()
def undo_merge(
    study: Annotated[Path, typer.Argument(help="A .elicit file.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be removed and what must stay.")
    ] = False,
) -> None:
    """Take back the last merge."""
    target = _open_merge_target(study)
    with target.transaction():
        plan = target.undo_merge(dry_run=True)
        lines = (
            repr(plan).splitlines()
            if dry_run
            else [f"Took back {format_list(target.undo_merge())}.", *plan.describe_kept_items()]
        )
    typer.echo("\n".join(map(escape_unprintable, lines)))


@app.command()
def recover(
    study: Annotated[Path, typer.Argument(help="A damaged .elicit file. It is not changed.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="A new .elicit file.")],
    level: Annotated[
        list[float] | None,
        typer.Option(help="Each of the study's levels, if their record is lost: 0.05."),
    ] = None,
) -> None:
    """Save the intact events of a damaged study file, and list what was lost."""

    recovery = recover_study(study, out, levels=level or None)
    typer.echo("\n".join(map(escape_unprintable, recovery.notes)))


@app.command()
def pack(
    study: Annotated[Path, typer.Argument(help="The study whose questions are asked.")],
    out: OutputPath,
    expert: Annotated[str | None, typer.Option(help="Make it for this expert alone.")] = None,
) -> None:
    """Make an offline questionnaire (.html) or a workbook (.xlsx). Neither holds truths."""

    pack_questionnaire(_load_study_and_print_notes([study]), out, expert=expert)


@app.command()
def report(
    files: Files,
    out: OutputPath,
    names: Annotated[bool, typer.Option("--names", help="Show the experts' names.")] = False,
    expert: Annotated[
        str | None, typer.Option(help="This expert's private feedback sheet.")
    ] = None,
    corrected: Annotated[
        str | None, typer.Option(help="Also show answers as corrected by this method: predictive.")
    ] = None,
    weights: Weights = None,
    alpha: Alpha = None,
    overshoot: Overshoot = None,
    power: Power = None,
    round: Round = None,
    column: Column = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Write the report as one .html or .docx file, with the experts anonymous."""

    if expert is None:
        study, settings = (
            _load_study_and_print_notes(files, column, decimal=decimal, encoding=encoding),
            _parse_settings(weights, alpha, overshoot, power),
        )
        if corrected:
            settings |= {"show_corrected": True, "method": corrected}
        write_report(study, out, names=names, round=round, **settings)
        if not names and (unreleased := list_texts_pending_release(study.state)):
            count_text = format_count(len(unreleased), "text")
            _print_notes(
                [f"Left out {count_text} waiting for release, under Rationales in the dashboard."]
            )
    elif len(files) == 1 and has_study_file_suffix(files[0]) and files[0].is_file():
        write_feedback(Study(files[0]), expert, out)
        _print_notes([f"The sheet shows truths, so the seed answers of {expert} are now locked."])
    else:
        write_feedback(
            _load_study_and_print_notes(files, column, decimal=decimal, encoding=encoding),
            expert,
            out,
        )


@app.command()
def room(
    study: Annotated[Path, typer.Argument(help="A .elicit file.")],
    network: Annotated[
        bool,
        typer.Option("--network", help="Listen on this machine's networks, not just loopback."),
    ] = False,
    port: Annotated[
        int | None, typer.Option(help="By default the last one, or a free one.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="A PEM file, for HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
    address: Annotated[str | None, typer.Option(help="What the links begin with.")] = None,
    links: Annotated[
        Path | None, typer.Option(help="Write the personal links: .html cards, or .csv.")
    ] = None,
) -> None:
    """Serve each expert their interview by link, until Ctrl+C.

    To admit joiners and lead the panel, open the same study with `elicit lab`.
    """

    if not has_study_file_suffix(study) or not study.is_file():
        raise InputError(f"{study} is not a .elicit file. `elicit convert` makes one.")
    options: dict[str, Any] = {"certificate": certificate, "key": key, "address": address}
    with Room(Study(study), network=network, port=port, **options) as open_room:
        if links:
            open_room.write_links(links)
        typer.echo(f"The room is open at {open_room.address}\n{open_room.exposure}")
        if sys.stdout.isatty():  # keeps the join link out of log files
            typer.echo(f"Join link: {open_room.join_link}")
        typer.echo(f"Personal links are in {links}" if links else "--links writes personal links.")
        signal.signal(signal.SIGTERM, lambda *_: open_room._interrupt())  # as at a shutdown
        with suppress(KeyboardInterrupt):
            open_room.wait()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal has α
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"elicit: {escape_unprintable(' | '.join(str(error).splitlines()))}")
