"""Parse the rows of a count table a block at a time, so that only one block is ever dense."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from cellarbor.errors import CellarborError
from cellarbor.io.columns import Columns
from cellarbor.io.matrices import rows_per_block
from cellarbor.io.text import MISSING, Layout, is_remark, lines_of, records

#: 1.234 or 1,234: a thousand and more, or a little over one.
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class RowParser:
    """Iterates over dense blocks of counts, and collects the other fields of each row in ``text``."""

    def __init__(self, path: Path, layout: Layout, columns: Columns) -> None:
        self.path, self.layout, self.columns = path, layout, columns
        self.text: dict[int, list[str]] = {
            at: [] for at in sorted(set(range(len(columns.names))) - set(columns.counts))
        }
        self.notes: list[str] = []
        self._runs = [list(run) for _, run in groupby(range(len(columns.names)), self.text.__contains__)]
        self._ambiguous: tuple[int, str] | None = None
        self._has_decimals = False

    def __iter__(self) -> Iterator[np.ndarray]:
        done = self.layout.body_start if self.columns.has_header else self.layout.header_start
        stream = islice(lines_of(self.path), done, None)
        while lines := list(islice(stream, min(rows_per_block(len(self.columns.names)), 20_000))):
            while "".join(line for line in lines if '"' in line).count('"') % 2 and (
                more := next(stream, "")
            ):
                lines.append(more)  # A quoted field runs on, or a stray quote is about to be reported.
                if len(lines) % 50 == 0:
                    break
            block = self._quickly(lines, np.uint16)
            if block is None:
                self._watch_decimals(lines, done)
                block = self._quickly(lines, np.float32)
            yield self._carefully(lines, done) if block is None else block
            done += len(lines)
        if self._ambiguous and not self._has_decimals:
            raise CellarborError(
                "Line {:,} has {!r}, which could be a fraction or have a thousands separator. "
                "Save the table without thousands separators, or fractions with other than three decimals.".format(
                    *self._ambiguous
                )
            )

    def _quickly(self, lines: list[str], dtype: type) -> np.ndarray | None:
        """NumPy's compiled parser, which reads small whole numbers fastest. None if a line is irregular."""
        fields = [(str(run[0]), object if run[0] in self.text else dtype, (len(run),)) for run in self._runs]
        delimiter = self.layout.delimiter.strip(" ") or None
        try:
            table = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        for run in self._runs:
            if run[0] in self.text:
                for at, values in zip(run, table[str(run[0])].T, strict=True):
                    self.text[at] += [value.strip().strip('"') for value in values]
        return np.hstack([table[str(run[0])] for run in self._runs if run[0] not in self.text])

    def _carefully(self, lines: list[str], done: int) -> np.ndarray:
        """Skips remarks, takes decimal commas and missing values, and names the line that is wrong."""
        width, rows = len(self.columns.names), []
        for number, row in records(iter(lines), self.layout.delimiter):
            if is_remark(row, width) or row == self.layout.header != [] and self.columns.has_header:
                continue
            if row in self.columns.text_rows:
                continue
            if len(row) > 0 and sum(map(bool, row)) == 1 and " " in row[0] and width > 2:
                self.notes.append(f"Set aside line {done + number:,}, which is a note: {row[0][:60]!r}.")
                continue
            if len(row) <= self.columns.counts[-1] or any(row[width:]):
                raise CellarborError(
                    f"Line {done + number:,} ({row[0][:40]!r}) has {len(row):,} fields where {width:,} are expected. "
                    "The file is cut off or that line is damaged: copy or export it again."
                )
            rows.append(self._numbers(row, done + number))
            for at, values in self.text.items():
                values.append(row[at] if at < len(row) else "")
        return np.array(rows, dtype=np.float32).reshape(-1, len(self.columns.counts))

    def _numbers(self, row: list[str], number: int) -> np.ndarray:
        values = np.zeros(len(self.columns.counts), np.float32)
        for to, at in enumerate(self.columns.counts):
            if (field := row[at]) == "0":
                continue
            try:
                values[to] = np.nan if field in MISSING else float(field.replace(",", "."))
            except ValueError:
                raise CellarborError(
                    f"Line {number:,} ({row[0][:40]!r}) has {field[:40]!r} in column {self.columns.names[at]!r}, "
                    "which is not a plain number. Correct it, or export the counts again."
                ) from None
        return values

    def _watch_decimals(self, lines: list[str], done: int) -> None:
        """Look for a fraction such as 0.5, which shows that 1.234 is one too."""
        if self._has_decimals:
            return
        for number, line in enumerate(lines, done + 1):
            if "." not in line and ("," not in line or (self.layout.delimiter == "," and '"' not in line)):
                continue
            for _, row in records(iter([line]), self.layout.delimiter):
                for field in (row[at] for at in self.columns.counts if at < len(row)):
                    if GROUPED.fullmatch(field):
                        self._ambiguous = self._ambiguous or (number, field)
                    elif re.fullmatch(r"\d*[.,]\d+(?:[eE][-+]?\d+)?", field):
                        self._has_decimals = True
                        return
