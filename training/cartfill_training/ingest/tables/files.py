"""A file's bytes and text, also from inside a gzip file or a zip archive."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from cartfill.errors import CartfillError
from cartfill_training.ingest.tables.table import Reading

# Real exports pack to between a fifth and a thirtieth.
_MOST_EXPANSION, _ALWAYS_UNPACKED = 100, 100_000_000
LONGEST_LINE = 2_000_000


@dataclass(frozen=True)
class File:
    path: Path
    member: str | None = None
    """Its name inside the zip archive at `path`."""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePath(str(self)).name

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def modified(self) -> float:
        return self.path.stat().st_mtime

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            if self.member:
                with open_archive(self.path) as archive, archive.open(self.member) as member:
                    yield member
            elif self.path.suffix.lower() == ".gz":
                with gzip.open(self.path) as packed:
                    yield io.BufferedReader(_Bounded(packed, self.path))
            else:
                with self.path.open("rb") as file:
                    yield file
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise CartfillError(f"{self} is cut short, or is not a gzip file") from None

    @contextmanager
    def open_text(self, reading: Reading) -> Iterator[IO[str]]:
        encoding = reading.settings.encoding
        try:
            with self.open() as file:
                yield io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
        except UnicodeError:
            raise CartfillError(
                f"{self} is not {encoding} text; save it as UTF-8, or set {reading.section}.encoding"
                " (such as cp1252, utf-16 or gb18030)"
            ) from None


def check_line(path: File, length: int) -> None:
    if length > LONGEST_LINE:
        raise CartfillError(f"{path} has a line of over {LONGEST_LINE:,} characters")


def lines_of(path: File, file: IO[str]) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE + 1):
        check_line(path, len(line))
        yield line


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile never gives more than a member declares.
            _check_expansion(sum(member.file_size for member in archive.infolist()), path)
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise CartfillError(f"{path} has a password; unpack it first")
            yield archive
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise CartfillError(f"{path} is not a readable zip archive: {error}") from None


def _check_expansion(size: int, path: Path) -> None:
    if size > _ALWAYS_UNPACKED and size > _MOST_EXPANSION * path.stat().st_size:
        raise CartfillError(
            f"{path} unpacks to over {_MOST_EXPANSION} times its size; if it is sound, unpack it first"
        )


class _Bounded(io.RawIOBase):
    def __init__(self, packed: gzip.GzipFile, path: Path) -> None:
        self._packed, self._path = packed, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        _check_expansion(self._packed.tell(), self._path)
        return self._packed.readinto(buffer)
