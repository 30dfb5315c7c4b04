"""The names by which screens, notes and errors refer to file formats."""

from collections.abc import Iterable

from elicit_widgets.formatting import format_list

FORMAT_NAMES = {
    ".elicit": "Study file",
    ".xlsx": "Excel workbook",
    ".xls": "Excel 97-2003 workbook",
    ".ods": "OpenDocument spreadsheet",
    ".csv": "CSV table",
    ".tsv": "TSV table",
    ".txt": "Text table",
    ".dtt": "EXCALIBUR",
    ".rls": "EXCALIBUR",
    ".json": "Anduryl",
}


def list_formats_as_text(suffixes: Iterable[str]) -> str:
    """Return the formats of `suffixes` as text, such as "EXCALIBUR (.dtt, .rls) and …"."""
    suffixes_by_name: dict[str, list[str]] = {}
    for suffix in suffixes:
        suffixes_by_name.setdefault(FORMAT_NAMES[suffix], []).append(suffix)
    labels = [f"{name} ({', '.join(group)})" for name, group in suffixes_by_name.items()]
    return format_list(labels, len(labels))
