"""The project file: a ZIP archive of one JSON document and the arrays that it references. See docs/projects.md."""

import json
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from trackfit_gui.formats.atomic import replace_atomically
from trackfit_gui.model import Progress, TrackFitError
from trackfit_gui.project.array_storage import CHUNK_BYTES, ArrayReader, ArrayResolver, ArrayWriter, SizeLimitError
from trackfit_gui.project.layer_files import relocate_rasters
from trackfit_gui.project.schema.migrations import FORMAT_VERSION, migrate_project
from trackfit_gui.project.state import Project, Result
from trackfit_gui.version import __version__
lazy from trackfit_gui.project.schema.project import ProjectRecord

PROJECT_SUFFIX = ".trackfit"
FORMAT_NAME = "trackfit-project"
DOCUMENT_MEMBER = "project.json"

# Uncompressed sizes. A million fixes with their fit take about 90 MB, and the document about 5 kB per section.
MAX_PROJECT_BYTES = 8_000_000_000
MAX_DOCUMENT_BYTES = 200_000_000

_DATA_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, OverflowError, RuntimeError)


class SaveConflictError(TrackFitError):
    """The project file was changed by another window or process after the project was opened or last saved."""


def is_project(path: str | Path) -> bool:
    """Return whether `path` has the project file suffix."""
    return Path(path).suffix.lower() == PROJECT_SUFFIX


def save_project(
    project: Project, path: str | Path, *, overwrite: bool = False, progress: Progress | None = None
) -> None:
    """Write `project` to `path` atomically. Raise `TrackFitError` if the file could not be opened again.

    Unless `overwrite` is true, raise `SaveConflictError` if the file has changed since `project` read or wrote it.
    """
    path, progress = Path(path), progress or Progress()
    if not is_project(path):
        raise TrackFitError(f"Cannot save {path}: the name of a project file ends in {PROJECT_SUFFIX}")
    writer = ArrayWriter(progress.check_cancelled)
    try:
        content = ProjectRecord.from_model(project, writer).to_json_value()
        # Decode before writing, so that an unreadable file never replaces a readable one.
        ProjectRecord.from_json_value(content).to_model(ArrayResolver(writer.arrays.__getitem__))
    except (*_DATA_ERRORS, AttributeError) as error:
        raise TrackFitError(f"Cannot save {path}: the project has a value of the wrong type ({error})") from error
    header = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "written_by": __version__}
    # Unlike msgspec.json, json escapes the lone surrogates that represent undecodable bytes in a source path.
    document = json.dumps(header | {"project": content})
    if writer.uncompressed_bytes + len(document) > MAX_PROJECT_BYTES or len(document) > MAX_DOCUMENT_BYTES:
        raise TrackFitError(f"Cannot save {path}: {_describe_size_limits()}")
    members = {DOCUMENT_MEMBER: [memoryview(document.encode())], **writer.members}
    expected_checksum = None if overwrite else project.file_checksums.get(path.resolve())
    project.file_checksums[path.resolve()] = _write_archive(path, members, expected_checksum, progress)


def open_project(path: str | Path, *, progress: Progress | None = None) -> Project:
    """Read the project file at `path`, without modifying it or executing any of its content.

    Raise `TrackFitError` if the file is unreadable, damaged, too large or of a newer format version.
    """
    path = Path(path)
    try:
        with zipfile.ZipFile(path) as archive:
            total_bytes = _measure_archive(archive)
            count_bytes = _make_byte_counter(progress or Progress(), f"Opening {path.name}", total_bytes)
            record = ProjectRecord.from_json_value(_read_document(archive, path))
            reader = ArrayReader(archive, max_bytes=MAX_PROJECT_BYTES, on_read=count_bytes)
            try:
                project = record.to_model(ArrayResolver(reader.read_array))
            except TrackFitError as error:  # a stored value that the model rejects means a damaged file
                raise ValueError(error) from error
            project.file_checksums[path.resolve()] = _compute_checksum(archive)
        if project.result:
            _validate_result(project.result)
    except SizeLimitError:
        raise TrackFitError(f"Cannot open {path}: {_describe_size_limits()}") from None
    except OSError as error:
        raise TrackFitError(f"Cannot read {path}: {error.strerror or error}") from error
    except _DATA_ERRORS as error:
        raise TrackFitError(f"{path} is damaged, or is not a TrackFit project ({error})") from error
    return relocate_rasters(project, path.resolve().parent)


def track_project_file(project: Project, path: Path) -> None:
    """Make a later `save_project(project, path)` detect changes to the file at `path` from now on."""
    if (checksum := _read_checksum(path)) is not None:
        project.file_checksums[path.resolve()] = checksum


def _compute_checksum(archive: zipfile.ZipFile) -> int:
    """Return a checksum of the content of `archive`. Unlike a modification time, a copy does not change it."""
    return zlib.crc32(b"".join(entry.CRC.to_bytes(4) for entry in archive.infolist()))


def _read_checksum(path: Path) -> int | None:
    """Return the checksum of the archive at `path`, or None if it is missing or damaged."""
    with suppress(OSError, *_DATA_ERRORS), zipfile.ZipFile(path) as archive:
        return _compute_checksum(archive)
    return None


def _write_archive(
    path: Path, members: dict[str, list[memoryview]], expected_checksum: int | None, progress: Progress
) -> int:
    """Write `members` and return their checksum. `expected_checksum`, if given, must match the file to replace."""

    def check_target() -> None:
        if expected_checksum is not None and _read_checksum(path) not in (None, expected_checksum):
            raise SaveConflictError(
                f"{path} was changed by another window or program after it was opened, so it is not overwritten. "
                "Save the project under another name."
            )

    total_bytes = sum(len(buffer) for buffers in members.values() for buffer in buffers)
    count_bytes = _make_byte_counter(progress, f"Saving {path.name}", total_bytes)
    target_path = path.resolve() if path.is_symlink() else path
    with (
        replace_atomically(target_path, check_target=check_target) as temporary_path,
        zipfile.ZipFile(temporary_path, "w") as archive,
    ):
        for member_name, buffers in members.items():
            entry = zipfile.ZipInfo(member_name)  # the default timestamp is constant, so the output is reproducible
            entry.file_size = sum(map(len, buffers))
            with archive.open(entry, "w") as member:
                for buffer in buffers:
                    for offset in range(0, len(buffer), CHUNK_BYTES):
                        count_bytes(member.write(buffer[offset : offset + CHUNK_BYTES]))
        return _compute_checksum(archive)


def _make_byte_counter(progress: Progress, description: str, total_bytes: int) -> Callable[[int], None]:
    """Return a callback that accumulates byte counts and reports them to `progress` as a fraction of `total_bytes`."""
    processed_bytes = 0

    def count_bytes(byte_count: int) -> None:
        nonlocal processed_bytes
        processed_bytes += byte_count
        progress.report_step(description, processed_bytes / total_bytes)

    return count_bytes


def _measure_archive(archive: zipfile.ZipFile) -> int:
    """Return the uncompressed size of `archive` in bytes, after checking the size limits and compression methods."""
    total_bytes = sum(entry.file_size for entry in archive.infolist())
    if total_bytes > MAX_PROJECT_BYTES or archive.getinfo(DOCUMENT_MEMBER).file_size > MAX_DOCUMENT_BYTES:
        raise SizeLimitError
    for entry in archive.infolist():
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"member {entry.filename} uses unsupported compression method {entry.compress_type}")
    return total_bytes


def _read_document(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    """Return the document's `project` object, migrated to the current format version."""
    with archive.open(DOCUMENT_MEMBER) as member:
        document = json.loads(member.read(MAX_DOCUMENT_BYTES))
    format_name, version = document["format"], document["version"]
    if format_name != FORMAT_NAME or version < 1:
        raise ValueError(f"unknown format {format_name!r}, version {version}")
    if version > FORMAT_VERSION:
        raise TrackFitError(
            f"{path} was saved by a newer TrackFit, in format version {version}; "
            f"TrackFit {__version__} reads up to version {FORMAT_VERSION}. Update TrackFit to open it"
        )
    return migrate_project(document["project"], version)


def _describe_size_limits() -> str:
    return (
        f"a project file is limited to at most {MAX_PROJECT_BYTES / 1e9:g} GB uncompressed, "
        f"and its {DOCUMENT_MEMBER} to {MAX_DOCUMENT_BYTES / 1e6:g} MB"
    )


def _validate_result(result: Result) -> None:
    """Raise `ValueError` if the arrays of `result` are inconsistent, which would otherwise fail long after opening."""
    track_map = result.track_map
    fix_counts = np.array([len(survey_pass) for survey_pass in result.inputs.survey.passes], int)
    if track_map.uses and [len(usage.status) for usage in track_map.uses] != fix_counts.tolist():
        raise ValueError("the fix counts of the result differ from those of its passes")
    for section in track_map.sections:
        line = section.vertices
        if len(line) < 2 or not (np.all(np.abs(line.lat) <= 90) and np.isfinite(line.lon).all()):
            raise ValueError(f"section {section.name} has fewer than 2 vertices, or invalid coordinates")
        if section.fit:
            matches = section.fit.matches
            pass_index, fix_index = matches.pass_index, matches.fix_index
            if not (
                all(values is None or len(values) == len(pass_index) for values in vars(matches).values())
                and np.all((pass_index >= 0) & (pass_index < len(fix_counts)))
                and np.all((fix_index >= 0) & (fix_index < fix_counts[pass_index]))
            ):
                raise ValueError(f"the matches of section {section.name} are inconsistent with its passes")
