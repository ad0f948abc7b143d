"""Files of any supported format as batches of rows. A file's content decides its format."""

from __future__ import annotations

import csv
import gzip
import io
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import chardet
import polars as pl

from tradewind.errors import InputError
from tradewind.streams.files import documents, grids
from tradewind.streams.files.margins import without_margins
from tradewind.streams.options import ReadOptions
from tradewind.streams.rows import Rows

_HEAD_BYTES = 16 * 2**20
_PARQUET_ROWS = 100_000
_ROWS_NAMED = 20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class File:
    """Each pass over it reads the file again, so memory stays bounded."""

    def __init__(self, path: Path, options: ReadOptions, known: Collection[str] = ()) -> None:
        """`known` holds folded column names, by which a header is told from a title."""
        self.path = path.expanduser()
        self.facts: dict[str, Any] = {}  # how the file was read, once a pass has begun
        self._options = options
        self._known = known

    def __iter__(self) -> Iterator[Rows]:
        name = self.path.name
        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{name} is not a regular file. Name a saved file.")
            with self.path.open("rb") as stream:
                zipped = stream.read(2) == b"\x1f\x8b"
            with gzip.open(self.path) if zipped else self.path.open("rb") as content:
                yield from self._read(content, zipped)  # type: ignore[arg-type]
        except UnicodeError:
            raise InputError(
                f"{name} is not {self.facts['encoding']} text throughout. "
                "Name its encoding, such as --encoding cp1252, or save it as UTF-8."
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error, pl.exceptions.PolarsError) as e:
            raise InputError(f"{name} is damaged or cut short: {e}") from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror or error}.") from None

    def _read(self, stream: IO[bytes], zipped: bool) -> Iterator[Rows]:
        head = stream.read(_HEAD_BYTES)
        stream.seek(0)
        if head.startswith((b"PAR1", *_WORKBOOKS)):
            with _unzipped(stream, self.path) if zipped else nullcontext(self.path) as path:
                if head.startswith(b"PAR1"):
                    yield from self._parquet(path)
                else:
                    sheet = grids.workbook(path, self._options.sheet, self._known, self.facts)
                    yield from without_margins(sheet, self.facts)
            return
        found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)
        guess = (found["encoding"] or "ascii").lower().replace("ascii", "utf-8")
        self.facts["encoding"] = self._options.encoding or guess
        with io.TextIOWrapper(stream, self.facts["encoding"]) as text:
            start = text.read(grids.SAMPLE_CHARACTERS)
            text.seek(0)
            if not start.strip():
                raise InputError(f"{self.path.name} is empty.")
            if ".json" in map(str.lower, self.path.suffixes[-2:]) or documents.is_json(start):
                yield from documents.read(text, self._known, self.facts)
            else:
                table = grids.delimited(text, start, self._known, self.facts)
                yield from without_margins(table, self.facts)

    def _parquet(self, path: Path) -> Iterator[Rows]:
        self.facts["format"] = "Parquet"
        scan = pl.scan_parquet(path, glob=False)
        for first in range(0, max(1, scan.select(pl.len()).collect().item()), _PARQUET_ROWS):
            yield Rows.numbered(scan.slice(first, _PARQUET_ROWS).collect(), first + 1)


def notes_on(facts: dict[str, Any]) -> list[str]:
    """What the user should know of how a file was read."""
    notes = []
    if rows := facts.get("margin_rows"):
        named = ", ".join(map(str, rows[:_ROWS_NAMED])) + ", …" * (len(rows) > _ROWS_NAMED)
        notes.append(f"Left out as units, totals or footnotes: row {named}.")
    if facts.get("encoding") == "windows-1252":
        notes.append("The file was read as Windows-1252. If its text looks wrong, add --encoding.")
    if facts.get("dotted_ids") == "numbers":
        notes.append("Ids such as 1.234 were read as numbers, without their thousands marks.")
    return notes


@contextmanager
def _unzipped(stream: IO[bytes], path: Path) -> Iterator[Path]:
    """A plain copy, for the formats that are not read from start to end."""
    with TemporaryDirectory(prefix="tradewind-") as folder:
        copy = Path(folder, path.stem)
        with copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield copy
