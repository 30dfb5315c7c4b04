"""`ew.write`, which exports a study and reports what the format changes or omits."""

import warnings
from os import PathLike
from pathlib import Path

from elicit_widgets.errors import FileNote
from elicit_widgets.formats import writing
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.study import Study
lazy from elicit_widgets.results.export_comparison import describe_result_changes

_SUFFIXES_THAT_CAN_CHANGE_RESULTS = (".dtt", ".json")


def describe_export_result_changes(study: Study, suffix: str) -> str:
    """Return a warning if the format of `suffix` changes the scores or pool of `study`, or ""."""
    if suffix not in _SUFFIXES_THAT_CAN_CHANGE_RESULTS:
        return ""
    snapshot = study.copy()
    files, _ = writing.serialize_study(snapshot, f"study{suffix}")
    return describe_result_changes(snapshot, suffix, files)


def save_study(study: Study, path: str | PathLike[str], overwrite: bool = False) -> list[str]:
    """Write `study` in the format that the suffix of `path` selects, without issuing warnings.

    Returns:
        Notes on what the format changes or cannot store.
    """
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    files, writer_notes = writing.serialize_study(study, target.name)
    notes = [
        describe_export_result_changes(study, suffix),
        *writer_notes,
        writing.describe_unsupported_features(study.state, suffix),
    ]
    writing.write_files_atomically(
        {target.with_name(name): data for name, data in files.items()}, study, overwrite
    )
    return list(filter(None, notes))


@with_argument_validation
def write(study: Study, path: str | PathLike[str], *, overwrite: bool = False) -> list[str]:
    """Write a study in the format that the suffix of `path` selects.

    EXCALIBUR's .dtt file is written with its .rls file in the same directory.

    Args:
        study: The study to write.
        path: A study file (.elicit), a table (.csv, .tsv), an Excel workbook (.xlsx), or a file
            for EXCALIBUR (.dtt) or Anduryl (.json).
        overwrite: Whether to replace a .elicit file, or a file that the study was read from.

    Returns:
        Notes on what the format cannot store, which are also issued as `FileNote` warnings. If
        the scores or the pool will differ, the first note says so and why.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> ew.write(study, "copy.elicit")
        []
        >>> ew.read("copy.elicit").experts
        ['E1']
    """
    notes = save_study(study, path, overwrite)
    for note in notes:
        warnings.warn(note, FileNote, stacklevel=2)
    return notes
