"""`ew.read`, which loads one or more files as a single study."""

import re
import warnings
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from elicit_widgets.errors import FileNote
from elicit_widgets.formats import elicipy
from elicit_widgets.formats.import_batch import ImportBatch, raise_import_errors
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.merge.file_merge import FileMerger
from elicit_widgets.formats.merge.result import MergeResult
from elicit_widgets.formats.sources import (
    group_sources,
    is_table_source,
    load_study_file_copy,
    read_sources_into_batch,
)
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.storage.journal import suspend_gc
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import has_study_file_suffix


def _create_study_from_sources(parts: list[Any], options: ImportOptions) -> Study:
    first, title = parts[0], "Table"
    if isinstance(first, Study):
        return first.copy()
    if isinstance(first, Path):
        if has_study_file_suffix(first):
            return load_study_file_copy(first)
        title = (
            first.absolute().parent.name if elicipy.find_questionnaire_csv(first) else first.stem
        )
    batch = ImportBatch(options)
    read_sources_into_batch(batch, parts)
    return batch.build_study(title)


def _merge_sources_into_study(study: Study, parts: list[Any], options: ImportOptions) -> None:
    batch = ImportBatch(options, study.state)
    read_sources_into_batch(batch, parts)
    batch.validate_cell_count(len(batch.experts))
    with study.transaction():
        report = FileMerger(study, batch, []).merge_batch(add_questions=True, set_levels=True)
    if report.errors:
        raise_import_errors(report.errors)
    study.notes += [f"{report.name}: {line}" for line in repr(MergeResult([report])).splitlines()]


def _set_title_from_common_prefix(study: Study, files: list[Path]) -> None:
    """Title `study` with the common prefix of `files`, which are often named after experts."""
    if not has_study_file_suffix(files[0]):
        token_columns = zip(*(re.split(r"(?<=[ _.-])", path.stem) for path in files), strict=False)
        prefix = [
            tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, token_columns)
        ]
        study.configure(title="".join(prefix).strip(" _.-") or "Untitled study")


def _starts_with_study_file(parts: list[Any]) -> bool:
    return isinstance(parts[0], Path) and has_study_file_suffix(parts[0])


@suspend_gc()
def load_study(sources: Any, options: ImportOptions | None = None) -> Study:
    """Read `sources` as one in-memory study, with the readers' notes in `Study.notes`.

    Unlike `read`, it issues no warnings.
    """
    options, notes = options or ImportOptions(), list[str]()
    groups = sorted(
        group_sources(sources, notes), key=lambda parts: not _starts_with_study_file(parts)
    )
    study = _create_study_from_sources(groups[0], options)
    study.notes += notes
    for parts in groups[1:]:
        for subgroup in [[part] for part in parts] if is_table_source(parts[0]) else [parts]:
            _merge_sources_into_study(study, subgroup, options)
    options.validate_layout_keywords_took_effect()
    study.notes += options.describe_unused_mapping_items()
    files = [part for parts in groups for part in parts if isinstance(part, Path)]
    if len({path.stem.casefold() for path in files}) > 1:
        _set_title_from_common_prefix(study, files)
    study.sources = [path.resolve() for path in files]
    return study


@with_argument_validation
def read(
    *sources: Any,
    columns: Mapping[str, object] | None = None,
    headings: str | None = None,
    header_rows: Sequence[int] | None = None,
    expert: str | None = None,
    experts: Mapping[str, str] | None = None,
    outcomes: Mapping[str, str] | None = None,
    swap: bool = False,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
) -> Study:
    """Read files, a directory or DataFrames as one in-memory study.

    docs/formats.md lists the formats. The reader's notes are issued as `FileNote` warnings and
    stored in the study's `notes`.

    Args:
        sources: Paths or DataFrames, or lists of them.
        columns: Maps a table's headings, or positions such as "column D", to standard column names
            or to "ignore". Several columns that are mapped to "question" are joined.
        headings: What the headings over a table's numbers are: "questions", "levels", "experts",
            "bins" or "rounds".
        header_rows: The numbers of the one or two rows with the headings, or [] if none has them.
        expert: The expert id for a table that has no expert column.
        experts: Maps names in a table to expert ids, or to "ignore" for a summary row, "truth" for
            a row of true values, or "anonymous" for a placeholder.
        outcomes: Maps an event's coded outcomes, such as "-1", to "yes", "no" or "unresolved".
        swap: Whether to sort percentiles that were filled in from low to high, under headings in
            another order.
        decimal: The decimal separator, "." or ",", for ambiguous numbers such as "1,200".
        dates: "day-first" or "month-first", for ambiguous dates such as 05/04/2027.
        encoding: The encoding of text files, such as "windows-1250", which are then decoded
            strictly. The default is Unicode, with a fallback to Windows-1252.

    Returns:
        A study whose later changes are not written back to the source files.

    Examples:
        >>> import pandas as pd
        >>> import elicit_widgets as ew
        >>> row = {"who": "E1", "item": "depth", "5%": 3, "median": 10, "P95": 40}
        >>> ew.read(pd.DataFrame([row]), columns={"who": "expert"}).experts
        ['E1']
    """
    options = ImportOptions(
        columns,
        experts=experts,
        expert=expert,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        headings=headings,
        header_rows=header_rows,
        outcomes=outcomes,
        swap=swap,
    )
    study = load_study(sources, options)
    for note in study.notes:
        warnings.warn(note, FileNote, stacklevel=2)
    return study
