"""Reads the rows that survive in the bytes of a damaged study file.

SQLite's recovery extension is not available from Python. Here SQLite still parses every record:
an in-memory copy gets a new first page, and each leaf page in turn becomes its table's root.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

_PAGE_SIZE = 4096  # SQLite's default, with which every study file is created
_TABLE_LEAF = 0x0D
_MAX_ROWS_PER_PAGE = _PAGE_SIZE // 48  # a row holds at least a timestamp, a kind and "{}"
_MAX_MISSING_PAGES = 1000
_SELECT_ROW = (
    "SELECT seq, CAST(time AS BLOB), CAST(kind AS BLOB), CAST(data AS BLOB)"
    " FROM events LIMIT 1 OFFSET ?"
)


class UndecodedEventRow(NamedTuple):
    """An undecoded row of the events table, whose fields may be corrupt."""

    seq: int
    time: bytes
    kind: bytes
    data: bytes


class SalvagedRows(NamedTuple):
    """The rows that were extracted from a damaged file, and an estimate of what is missing.

    Attributes:
        last_seq: The sequence number of the table's last row, or None if it is unreachable.
        max_unread_rows: An upper bound on the number of rows in the unreadable pages.
    """

    rows: set[UndecodedEventRow]
    last_seq: int | None
    max_unread_rows: int


def _open_in_memory_with_new_first_page(image: bytes) -> sqlite3.Connection:
    """Open the database bytes `image` in memory, with a valid first page in place of its own."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute(f"PRAGMA page_size = {_PAGE_SIZE}")
    db.execute("CREATE TABLE events (seq INTEGER PRIMARY KEY, time, kind, data)")
    first_page = bytearray(db.serialize()[:_PAGE_SIZE])
    first_page[28:32] = bytes(4)  # with no page count in the header, SQLite uses the size
    db.deserialize(bytes(first_page) + image[_PAGE_SIZE:] + bytes(2 * _PAGE_SIZE))
    return db


def _count_leaf_page_cells(image: bytes, offset: int) -> int:
    """Return the cell count of the table leaf page at `offset` in `image`, or 0 for other pages."""
    if image[offset] != _TABLE_LEAF:
        return 0
    return min(int.from_bytes(image[offset + 3 : offset + 5]), _MAX_ROWS_PER_PAGE)


def _generate_page_aligned_copies(data: bytes) -> Iterator[bytes]:
    """Yield `data`, then copies realigned to pages in case bytes were removed or inserted."""
    yield data
    if excess := len(data) % _PAGE_SIZE:
        for shifted in (bytes(_PAGE_SIZE - excess) + data, data[excess:]):
            yield shifted
            # In the page where the shift begins, the cell pointers stay and the cells move.
            spliced = bytearray(shifted)
            for offset in range(_PAGE_SIZE, len(data) - excess, _PAGE_SIZE):
                end = offset + 8 + 2 * _count_leaf_page_cells(data, offset)
                spliced[offset:end] = data[offset:end]
            yield bytes(spliced)


def _read_leaf_page_rows(
    db: sqlite3.Connection, page_number: int, cell_count: int
) -> list[UndecodedEventRow]:
    db.execute("PRAGMA writable_schema = ON")
    db.execute("UPDATE sqlite_schema SET rootpage = ?", (page_number,))
    db.execute("PRAGMA writable_schema = RESET")
    cells: dict[int, Any] = {}
    for index in range(cell_count):
        with suppress(sqlite3.Error, MemoryError):
            if (cell := db.execute(_SELECT_ROW, (index,)).fetchone()) and all(cell):
                cells[index] = cell
    # The rows of a page are consecutive, so one that is not has a corrupt seq.
    first_seqs = Counter(cell[0] - index for index, cell in cells.items())
    return [
        UndecodedEventRow(*cell)
        for index, cell in cells.items()
        if cell[0] - index == first_seqs.most_common(1)[0][0]
    ]


def salvage_rows(data: bytes) -> SalvagedRows:
    """Extract every readable event row from `data`, the bytes of a damaged study file."""
    rows: set[UndecodedEventRow] = set()
    read_pages, last_seqs = {1}, []
    for image in _generate_page_aligned_copies(data) if data else ():
        with closing(_open_in_memory_with_new_first_page(image)) as db:
            with suppress(sqlite3.Error):
                last_seqs.append(db.execute("SELECT max(seq) FROM events").fetchone()[0])
            for offset in range(_PAGE_SIZE, len(image), _PAGE_SIZE):
                page_number, cell_count = (
                    offset // _PAGE_SIZE + 1,
                    _count_leaf_page_cells(image, offset),
                )
                if cell_count and (page_rows := _read_leaf_page_rows(db, page_number, cell_count)):
                    rows.update(page_rows)
                    read_pages.add(page_number)
    seqs = {row.seq for row in rows}
    last_seq = max((seq for seq in last_seqs if seq in seqs), default=None)
    page_count = max(int.from_bytes(data[28:32]), len(data) // _PAGE_SIZE + 1)
    unread_page_count = min(max(page_count - len(read_pages), 1), _MAX_MISSING_PAGES)
    return SalvagedRows(rows, last_seq, unread_page_count * _MAX_ROWS_PER_PAGE)
