"""Expands import sources into files, and dispatches each file to its reader."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formats import anduryl, answer_file, elicipy, excalibur, study_file
from elicit_widgets.formats.format_names import list_formats_as_text
from elicit_widgets.formats.import_batch import ImportBatch, decode_file
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.tables import reader, table_file
from elicit_widgets.formatting import format_list
from elicit_widgets.study.study import Study

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *table_file.SPREADSHEET_READERS)
STUDY_SUFFIXES = (".elicit", ".dtt", ".rls", ".json")


def _list_importable_files(directory: Path, notes: list[str]) -> list[Path]:
    """Return the files to import from `directory`, which must hold at most one study."""
    files = [
        path
        for path in sorted(directory.iterdir())
        if path.is_file() and path.name[0] not in ".~"
        if path.suffix.lower() in (*TABLE_SUFFIXES, *STUDY_SUFFIXES) and path.suffix != ".txt"
    ]
    if result_files := [
        path
        for path in files
        if path.suffix.lower() in TABLE_SUFFIXES and table_file.is_results_file(path)
    ]:
        notes.append(
            f"Not read, since they hold results: {format_list(path.name for path in result_files)}."
        )
    files = [path for path in files if path not in result_files]
    study_stems = {
        path.stem.lower()
        for path in files
        if path.suffix.lower() in STUDY_SUFFIXES and not answer_file.is_answer_file(path)
    }
    if len(study_stems) > 1 or not files:
        raise InputError(
            f"{directory} holds {'several studies' if files else 'no study'}. Name the files."
        )
    return files


def _expand_source(source: Any, notes: list[str]) -> list[Any]:
    """Flatten `source` into a list of file paths, DataFrames and studies."""
    if isinstance(source, list | tuple):
        return [part for item in source for part in _expand_source(item, notes)]
    if hasattr(source, "columns") or isinstance(source, Study):
        return [source]
    if not isinstance(source, str | PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if questionnaire := elicipy.find_questionnaire_csv(path):
        return [questionnaire]
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return list(_list_importable_files(path, notes)) if path.is_dir() else [path]


def is_table_source(part: Any) -> bool:
    """Return whether `part` is a DataFrame or the path of a generic table file."""
    if not isinstance(part, Path):
        return not isinstance(part, Study)
    return part.suffix.lower() in TABLE_SUFFIXES and not elicipy.find_questionnaire_csv(part)


def _get_suffix(part: Any) -> str:
    return part.suffix.lower() if isinstance(part, Path) else ""


def group_sources(sources: Any, notes: list[str], combine_tables: bool = True) -> list[list[Any]]:
    """Split `sources` into the groups that are read together.

    Each EXCALIBUR pair and each other study is a group. Tables form one group if `combine_tables`
    is true, and otherwise one each.
    """
    parts = _expand_source(sources, notes)
    if not parts:
        raise InputError("Name a file to read.")
    non_tables = list(dict.fromkeys(part for part in parts if not is_table_source(part)))
    answer_paths = [path for path in non_tables if _get_suffix(path) == ".dtt"]
    truth_paths = [path for path in non_tables if _get_suffix(path) == ".rls"]
    groups = [[part] for part in non_tables if part not in truth_paths]
    for path in truth_paths:
        answer_path = (
            answer_paths[0]
            if len(answer_paths) == len(truth_paths) == 1
            else excalibur.find_paired_file(path, ".dtt")
        )
        if answer_path is None:
            raise InputError(
                f"{path.name} holds only truths. EXCALIBUR's answer file (.dtt) is not beside it."
            )
        groups = [group for group in groups if group[0] != answer_path] + [[answer_path, path]]
    tables = [part for part in parts if is_table_source(part)]
    if combine_tables:
        return [*groups, tables] if tables else groups
    return groups + [[table] for table in tables]


def load_study_file_copy(path: Path) -> Study:
    """Return an in-memory copy of the study file at `path`."""
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    return Study(path).copy()


def _read_json_file(batch: ImportBatch, path: Path) -> None:
    # An answer file is always UTF-8, whatever encoding is named for the files merged with it.
    text = (
        decode_file(path, "utf-8")
        if answer_file.is_answer_file(path)
        else batch.read_and_decode_file(path)
    )
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from error
    (answer_file if answer_file.is_answer_data(data) else anduryl).read_json(batch, path, data)


def read_sources_into_batch(batch: ImportBatch, parts: list[Any]) -> None:
    """Read `parts`, the sources that form one input, into `batch` with their format's reader."""
    first, suffix = parts[0], _get_suffix(parts[0])
    batch.paths = [part for part in parts if isinstance(part, Path)]
    if isinstance(first, Study):
        batch.name = first.title
        study_file.read_study_into_batch(batch, first.copy())
        return
    batch.name = first.name if isinstance(first, Path) else table_file.DATAFRAME_NAME
    if is_table_source(first):
        reader.read_tables(batch, [table_file.read_table_file(batch, part) for part in parts])
    elif suffix == ".elicit":
        study_file.read_study_into_batch(batch, load_study_file_copy(first))
    elif suffix == ".json":
        _read_json_file(batch, first)
    elif suffix == ".dtt":
        excalibur.read_file_pair(
            batch, first, parts[1] if parts[1:] else excalibur.find_paired_file(first, ".rls")
        )
    elif elicipy.find_questionnaire_csv(first):
        elicipy.read_directory(batch, first)
    elif suffix in (".html", ".htm"):
        raise InputError(
            f"{first.name} is a page, such as a questionnaire or a report, and holds no answers. "
            "A questionnaire saves them in a .json file of their own."
        )
    else:
        supported = list_formats_as_text([*STUDY_SUFFIXES, *TABLE_SUFFIXES])
        raise InputError(f"{first.name}: the formats that can be read are {supported}.")


def is_answered_expert_workbook(path: Path) -> bool:
    """Return whether `path` is an exported expert workbook that someone has begun to answer."""
    batch = ImportBatch(ImportOptions())
    try:
        workbook = table_file.read_table_file(batch, path)
        if workbook.metadata is None:
            return False
    except InputError:
        return False
    try:
        reader.read_tables(batch, [workbook])
    except InputError:
        return True
    answers = (record.answer for record in batch.records)
    return bool(batch.errors) or any(
        answer.value is not None or answer.rationale for answer in answers
    )
