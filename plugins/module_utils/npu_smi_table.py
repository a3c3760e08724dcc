# SPDX-License-Identifier: GPL-3.0-or-later
"""Find npu-smi's tables in text that may have passed through a terminal, a log or a web page.

A header has one or more rows, and each record repeats that pattern. Ruled lines carry no
meaning here, because copies often lose them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from .errors import ProvisionError
from .limits import MAX_NPU_SMI_ROW_LENGTH, MAX_NPU_SMI_ROWS
from .npu_smi_columns import HeaderCell, Value

MAX_HEADER_ROWS = 8
MAX_CELLS = 64

_RULE = re.compile(r"\+[-=]{3}[-=+]*|[-=]{8}[-=+]*")
_ONLY_DRAWING = re.compile(r"[-=+:.|\s]*")
_LATE_HEADING = re.compile(r"Health|Bus-Id|Process id", re.IGNORECASE)
_CELL_WITH_ID = re.compile(r"\|\s*\d+\s")
_ONE_CELL_ROW = re.compile(r"npu-smi|No running processes", re.IGNORECASE)
_NPU_HEADING = re.compile(r"(?<!\S)NPU(?!\S| Util)")
_STARTS_WITH_ID = re.compile(r"\s*\d+(?:\s|$)")
_COPY_AGAIN = "Pass the output of `npu-smi info` exactly as it was printed, without wrapped or missing lines."

Record = dict[str, Value]


@dataclass(frozen=True)
class _Row:
    """A line split at its bars: `lead | cell | cell | tail`."""

    text: str
    lead: str
    cells: list[str]
    tail: str

    @classmethod
    def split(cls, line: str) -> _Row:
        lead, *cells, tail = line.split("|")
        return cls(" ".join(line.split()), lead.strip(), cells, tail)

    @property
    def has_only_words(self) -> bool:
        content = "".join(self.cells)
        return len(self.cells) > 1 and bool(re.search(r"\w", content)) and not re.search(r"\d", content)


class _HeaderRow:
    def __init__(self, row: _Row) -> None:
        self.cells = [HeaderCell(text) for text in row.cells]
        self.has_lead = bool(row.lead)
        tail = HeaderCell(row.tail)
        if tail.fields:
            self.cells.append(tail)
        self._open_width = len(row.tail) if tail.fields else None
        self.fields = {field for cell in self.cells for field in cell.fields}

    def read(self, row: _Row) -> Record | None:
        """Return the values of a row, or None if it does not have the shape of this header row."""
        cells = self._mend_process_name(row.cells)
        closed_cells = len(cells)
        if closed_cells < len(self.cells):
            if bool(row.lead) != self.has_lead:
                return None
            cells = [*cells, self._trusted_part(row.tail)]
        elif any(cell.strip() for cell in cells[len(self.cells) :]):
            return None
        record: Record = {}
        for index, (header, text) in enumerate(zip(self.cells, cells)):
            values = header.read(text, cut_off=index == closed_cells)
            if values is None:
                return None
            record = {**values, **record}
        if len(row.tail) == self._open_width:
            record.pop("ddr", None)  # An HBM column may lie beyond the edge, and would be the one that counts.
        return record

    def _trusted_part(self, tail: str) -> str:
        """Return a cell that lacks its closing bar, less a last word that may be half a number.

        If the header lacks the bar too, the bars were merely left out, unless both end at the same
        column: then a narrow window has cropped the table.
        """
        bars_left_out = self._open_width not in (None, len(tail))
        return tail if bars_left_out else re.sub(r"[^\s/]+$", "", tail)

    def _mend_process_name(self, cells: list[str]) -> list[str]:
        """Undo the split of a process name that has a bar in it."""
        surplus = len(cells) - len(self.cells)
        for index, header in enumerate(self.cells):
            if surplus > 0 and "process_name" in header.fields:
                end = index + surplus + 1
                return [*cells[:index], "|".join(cells[index:end]), *cells[end:]]
        return cells


class Table:
    """A header and the records under it."""

    def __init__(self, first_row: _HeaderRow) -> None:
        self.records: list[Record] = []
        self._header = [first_row]
        self._next_row = 0

    @property
    def fields(self) -> set[str]:
        return {field for row in self._header for field in row.fields}

    def extend_header(self, header: _HeaderRow) -> bool:
        """Take a further row of headings, unless the header is complete."""
        starts_process_table = "pid" in header.fields and "npu_id" in self.fields
        if self.records or starts_process_table or len(self._header) == MAX_HEADER_ROWS:
            return False
        self._header.append(header)
        return True

    def add(self, row: _Row) -> bool:
        """Continue the current record, or begin the next: npu-smi omits a row whose query failed."""
        for index in (self._next_row, 0):
            values = self._header[index].read(row)
            if values is None or (not values and self._header[index].fields):
                continue
            if index == 0:
                self.records.append({})
            self.records[-1] = {**values, **self.records[-1]}
            self._next_row = (index + 1) % len(self._header)
            return True
        return False

    def has_numbers_in(self, row: _Row) -> bool:
        """Tell whether a number stands under a known heading, which no header row has."""
        return any(
            header.fields and _STARTS_WITH_ID.match(cell) for header, cell in zip(self._header[0].cells, row.cells)
        )

    def has_frame_of(self, row: _Row) -> bool:
        """Tell a row of this table, even a damaged one, from a log line that happens to have bars in it."""
        header = self._header[0]
        return bool(row.lead) == header.has_lead and len(row.cells) >= max(2, len(header.cells) - 1)


def read_tables(text: str) -> list[Table]:
    """Return every table in the text whose headings are npu-smi's."""
    tables: list[Table] = []
    current: Table | None = None
    for row in _rows(text):
        if current and current.has_numbers_in(row):
            if not current.add(row) and current.has_frame_of(row):
                raise ProvisionError(f"A row of npu-smi's table does not match the header: `{row.text}`.", _COPY_AGAIN)
            continue
        if _ONE_CELL_ROW.search("".join(row.cells)):
            continue
        header = _HeaderRow(row)
        unknown_headings = current is not None and row.has_only_words and current.has_frame_of(row)
        if current and (header.fields or unknown_headings) and current.extend_header(header):
            continue
        if len(header.fields) > 1:
            current = Table(header)
            tables.append(current)
        elif current and not current.add(row) and row.has_only_words and not row.lead:
            current = None  # The header of some other program's table.
    return tables


def _rows(text: str) -> Iterator[_Row]:
    count = 0
    for printed_line in text.splitlines():
        for line in _unfold(printed_line) if _is_folded(printed_line) else [printed_line]:
            if line.count("|") < 2 or len(line) > MAX_NPU_SMI_ROW_LENGTH or _ONLY_DRAWING.fullmatch(line):
                continue
            count += 1
            if count > MAX_NPU_SMI_ROWS:
                raise ProvisionError(f"The text has more than {MAX_NPU_SMI_ROWS} table rows.", _COPY_AGAIN)
            yield _Row.split(line)


def _is_folded(line: str) -> bool:
    heading = _LATE_HEADING.search(line)
    return bool(heading and _CELL_WITH_ID.search(line, heading.end()))


def _unfold(line: str) -> Iterator[str]:
    """Restore the rows of tables whose line breaks were lost.

    The gap between two rows looks just like an empty cell, so rows are counted off by the width
    of their header, whose first row has no empty cell.
    """
    pieces = _RULE.sub(" ", line).split("|")
    width = 1
    start = 1
    while start < len(pieces):
        if _ONE_CELL_ROW.search(pieces[start]):
            end = start + 1
        else:
            filled = list(takewhile(str.strip, pieces[start : start + MAX_CELLS]))
            if any(_NPU_HEADING.search(cell) for cell in filled):
                width = len(filled)
            end = start + width
        yield "|" + "|".join(pieces[start:end]) + ("|" if end < len(pieces) else "")
        start = end + 1
