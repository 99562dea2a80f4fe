"""Streaming access to one input file, with progress reporting, cancellation and size limits."""

import io
import locale
import lzma
import math
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any

import numpy as np
lazy import charset_normalizer

from trackfit_gui.formats.ambiguity import AmbiguityResolver, Ambiguous, ImportOptions, MissingInformation, Preview
from trackfit_gui.model import CoordinateSystem, Progress, TrackFitError, WarningKind, WarningMessage

MB = 1_000_000
# Two million fixes take about 250 MB as GPX, and 1,500 MB as NMEA with every satellite sentence.
MAX_FILE_BYTES = 4000 * MB
# A workbook with Excel's maximum of one million rows decompresses to about 300 MB.
MAX_UNCOMPRESSED_BYTES = 500 * MB
# Real logs have a compression ratio of at most about 30.
MAX_COMPRESSION_RATIO = 200
# A national survey has a few thousand logs.
MAX_MEMBER_COUNT = 20_000
MAX_LINE_BYTES = MB
# Large enough for any title, licence or style sheet that precedes the data.
HEAD_BYTES = 1 << 16
# A chunk of this size is parsed in a few milliseconds and fits in the CPU cache.
CHUNK_BYTES = 1 << 19
# Unicode and the local Windows code page. With more candidates, detection fails on short lists of names. Latin-1
# decodes any byte sequence.
ENCODINGS = ["utf_8", "utf_16", "utf_32", locale.getencoding() if sys.platform == "win32" else "cp1252", "latin_1"]
# The sample for encoding detection. It covers the whole of any manually entered table.
ENCODING_SAMPLE_BYTES = 2 * MB

type PathLike = str | os.PathLike[str]


@dataclass
class DecompressionBudget:
    """The uncompressed size of one file, which the archives nested in it share."""

    compressed_bytes: int = 0
    uncompressed_bytes: int = 0


@dataclass(kw_only=True)
class Source:
    """An input file or in-memory text, with its import options and the warnings collected while reading it."""

    path: Path
    size: int  # in bytes
    open: Callable[[], IO[bytes]]
    is_extracted: bool = False  # whether `open` returns decompressed content instead of the file at `path`
    member_name: str = ""  # if `path` is a ZIP archive
    sidecars: Mapping[str, bytes] = field(default_factory=dict)  # an archived shapefile's sidecar files, by suffix
    budget: DecompressionBudget = field(default_factory=DecompressionBudget)
    options: ImportOptions = ImportOptions()
    is_strict: bool = False  # True for pins and other tables in which an invalid row is an error; False for logs
    allows_truncation: bool = True  # False for a network; a log that ends abruptly is read up to that point
    progress: Progress = field(default_factory=Progress)
    warning_texts: list[str] = field(default_factory=list)  # without the file name
    transformations: list[str] = field(default_factory=list)
    transformation: str | None = None  # the datum transformation that the user requested
    coordinate_system: CoordinateSystem | None = None  # the source system of the converted coordinates

    @classmethod
    def from_path(cls, path: PathLike, progress: Progress | None = None, **fields: Any) -> Source:
        """Create a source for the file at `path`. Raise `TrackFitError` if it is missing or too large."""
        file_path = Path(path)
        with wrap_read_errors(file_path):
            size = file_path.stat().st_size
            if not file_path.is_file():
                raise TrackFitError(f"{file_path} is not a file")
        source = cls(
            path=file_path, size=size, open=lambda: file_path.open("rb"), progress=progress or Progress(), **fields
        )
        source.check_size(MAX_FILE_BYTES, "a file")
        return source

    @classmethod
    def from_text(cls, text: str, name: str, **fields: Any) -> Source:
        """Create a source for `text`, with `name` as the file name in messages."""
        content = text.encode(errors="replace")
        return cls(path=Path(name), size=len(content), open=lambda: io.BytesIO(content), **fields)

    def run_reader[Result](
        self, reader: Callable[[Source], Result], resolve_ambiguity: AmbiguityResolver | None = None
    ) -> Result:
        """Return `reader(self)`. On `Ambiguous`, retry with the options that `resolve_ambiguity` returns, if any."""
        initial_warning_texts = list(self.warning_texts)
        while True:
            self.warning_texts[:] = initial_warning_texts
            self.transformations.clear()
            self.coordinate_system = None
            try:
                # Out-of-range numbers become NaN or infinity, and are rejected later as invalid values.
                with wrap_read_errors(self.location), np.errstate(all="ignore"):
                    return reader(self)
            except Ambiguous as error:
                if not (resolve_ambiguity and (import_options := resolve_ambiguity(error, self.progress))):
                    raise
                self.options = import_options

    @property
    def location(self) -> Path:
        """The path for messages, which includes the name of an archive member."""
        return Path(f"{self.path}/{self.member_name}") if self.member_name else self.path

    @property
    def content_name(self) -> PurePath:
        """The name of the file or archive member, without the suffix `.gz`."""
        name = PurePosixPath(self.member_name or self.path.name)
        return PurePath(name.stem if name.suffix.lower() == ".gz" else name.name)

    @cached_property
    def head(self) -> bytes:
        """The first `HEAD_BYTES` of the file."""
        with wrap_read_errors(self.path), self.open() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """The text encoding. Unicode takes precedence, because code-page text is rarely valid Unicode."""
        with wrap_read_errors(self.path), self.open() as file:
            sample = file.read(ENCODING_SAMPLE_BYTES)
        if self.size > ENCODING_SAMPLE_BYTES:  # the sample may end inside a multi-byte character
            sample = sample.rstrip(bytes(range(128, 256)))
        matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
        return max(matches, key=lambda match: match.encoding.startswith("utf")).encoding

    @cached_property
    def head_text(self) -> str:
        """`head`, decoded and normalized as in `iter_chunks`."""
        return _strip_nul_and_bom(io.TextIOWrapper(io.BytesIO(self.head), self.encoding, errors="replace").read())

    def iter_chunks(self, encoding: str | None = None) -> Iterator[bytes]:
        """Yield the text as UTF-8, with LF line endings and no BOM or NUL. `encoding` overrides the detected one."""
        with self.open() as file:
            text_stream = io.TextIOWrapper(file, encoding or self.encoding, errors="replace")
            while chunk := text_stream.read(CHUNK_BYTES):
                self.report_progress(file.tell() / max(self.size, 1))
                yield _strip_nul_and_bom(chunk).encode()

    def iter_binary_chunks(self) -> Iterator[bytes]:
        """Yield the content without decoding it."""
        with self.open() as file:
            while chunk := file.read(CHUNK_BYTES):
                self.report_progress(file.tell() / max(self.size, 1))
                yield chunk

    def iter_message_blocks(self, start_pattern: re.Pattern[bytes], max_message_bytes: int) -> Iterator[bytes]:
        """Yield blocks of complete ASCII messages. `start_pattern` matches the start of a message."""
        remainder = b""
        for chunk in self.iter_chunks("latin-1"):  # decodes any bytes; UTF-16 messages are ASCII once NULs are removed
            text = remainder + chunk
            tail_start = max(len(text) - max_message_bytes, 0)
            split_index = max((match.start() for match in start_pattern.finditer(text, tail_start)), default=tail_start)
            remainder = text[split_index:]
            yield text[:split_index]
        yield remainder

    def iter_line_blocks(self) -> Iterator[bytes]:
        """Yield the output of `iter_chunks` in complete lines. An unterminated last line is a separate block."""
        remainder = b""
        for chunk in self.iter_chunks():
            block, newline, remainder = (remainder + chunk).rpartition(b"\n")
            if len(remainder) > MAX_LINE_BYTES:
                raise self.make_error(f"A line is longer than the limit of {MAX_LINE_BYTES // MB} MB.")
            if newline:
                yield block + newline
        if remainder:
            yield remainder

    @cached_property
    def member_sizes(self) -> dict[str, int]:
        """The uncompressed size in bytes of each member of a ZIP archive, by name; empty for any other file."""
        if not self.head.startswith(b"PK\x03\x04"):
            return {}
        with wrap_read_errors(self.location), self.open() as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
        if len(entries) > MAX_MEMBER_COUNT:
            raise self.make_error(f"The archive exceeds the limit of {MAX_MEMBER_COUNT:,} members.")
        self.reserve_uncompressed_bytes(sum(entry.file_size for entry in entries))
        if any(entry.flag_bits & 1 for entry in entries):
            raise self.make_error("The archive is password-protected.")
        return {entry.filename: entry.file_size for entry in entries}

    def reserve_uncompressed_bytes(self, byte_count: int) -> None:
        """Add `byte_count` to the uncompressed size of the file. Raise `TrackFitError` if it exceeds the limits."""
        budget = self.budget
        budget.compressed_bytes = budget.compressed_bytes or self.size
        budget.uncompressed_bytes += byte_count
        max_bytes = min(MAX_UNCOMPRESSED_BYTES, 10 * MB + MAX_COMPRESSION_RATIO * budget.compressed_bytes)
        if budget.uncompressed_bytes > max_bytes:
            raise self.make_error(
                f"The uncompressed size exceeds {max_bytes // MB:,} MB. The limits are "
                f"{MAX_UNCOMPRESSED_BYTES // MB} MB and {MAX_COMPRESSION_RATIO} times the compressed size."
            )

    def get_member(self, name: str) -> Source:
        """Return a source for the ZIP archive member `name`."""

        def open_member() -> IO[bytes]:
            with zipfile.ZipFile(self.open() if self.is_extracted else self.path) as archive:
                return archive.open(name)  # the member stream keeps the underlying file open until it is closed

        return replace(self, size=self.member_sizes[name], open=open_member)

    def report_progress(self, fraction: float) -> None:
        """Report that `fraction` of the file has been read. Raise `Cancelled` if the job was cancelled."""
        self.progress.report_step(f"Reading {self.location.name}", min(fraction, 1.0))

    def check_size(self, max_bytes: int, file_type: str) -> None:
        """Raise `TrackFitError` if the size exceeds `max_bytes`. `file_type` names the limit in the message."""
        if self.size > max_bytes:
            raise self.make_error(
                f"The file size is {self.size // MB:,} MB, and the limit for {file_type} is {max_bytes // MB:,} MB."
            )

    def add_warning(self, message: str) -> None:
        """Record `message` as a warning about the content of this file."""
        if message not in self.warning_texts:
            self.warning_texts.append(message)

    @property
    def warnings(self) -> tuple[WarningMessage, ...]:
        """The recorded warnings, prefixed with the file name."""
        return tuple(
            WarningMessage.from_file(self.location.name, text, WarningKind.FILE_CONTENT) for text in self.warning_texts
        )

    def make_error(self, message: str) -> TrackFitError:
        """Return an error with `message`, prefixed with the file path."""
        return TrackFitError(f"{self.location}: {message}")

    def make_ambiguity_error(self, missing: MissingInformation, problem: str, hint: str, preview: Preview) -> Ambiguous:
        """Return an `Ambiguous` error for this file and its current import options."""
        return Ambiguous(
            problem,
            hint,
            path=self.location,
            missing=missing,
            preview=preview,
            attempted_options=self.options,
            for_pins=self.is_strict,
        )


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Convert I/O, decompression and decoding errors to a `TrackFitError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise TrackFitError(f"Cannot read {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, UnicodeError) as error:
        raise TrackFitError(f"{path}: The file is corrupt ({error}).") from error


def _strip_nul_and_bom(text: str) -> str:
    return text.replace("\0", "").replace("\ufeff", "")
