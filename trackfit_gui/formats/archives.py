"""Extraction of gzip files and ZIP members into memory, within the decompression limit of their `Source`."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath, PurePosixPath
from typing import NoReturn

from trackfit_gui.formats.source import CHUNK_BYTES, Source, wrap_read_errors
from trackfit_gui.model import TrackFitError

SIDECAR_SUFFIXES = (".shx", ".dbf", ".prj", ".cpg")
_AUXILIARY_SUFFIXES = ".qix .qmd .qml .qpj .sbn .sbx .gpkg-wal .gpkg-shm .gpkg-journal .stat .trace .ini .db .lnk .tmp"
_DOCUMENT_SUFFIXES = ".md .rst .pdf .doc .docx .html .htm .jpg .jpeg .png .svg .mp4 .py .dxf .tfmap .trackfit"
IGNORED_SUFFIXES = {*SIDECAR_SUFFIXES, *_AUXILIARY_SUFFIXES.split(), *_DOCUMENT_SUFFIXES.split()}
IGNORED_NAME_PATTERN = re.compile(
    r"(licen[cs]e|readme|copying|notice|source)(\.txt)?|.*\.(shp|aux)\.xml|(\.|~\$|__MACOSX).*", re.IGNORECASE
)
_GZIP_MAGIC = b"\x1f\x8b\x08"
# These members identify an Office or OpenDocument file, which is a ZIP container but not an archive of inputs.
_DOCUMENT_MEMBERS = {"xl/workbook.xml", "[Content_Types].xml", "mimetype"}


def is_gzip(source: Source) -> bool:
    return source.head.startswith(_GZIP_MAGIC)


def list_kml_members(source: Source) -> list[str]:
    """Return the KML documents of `source` if it is a KMZ file: a ZIP file with KML that is not named `.zip`."""
    names = () if source.content_name.suffix.lower() == ".zip" else source.member_sizes
    return [name for name in names if name.lower().endswith(".kml") and not name.startswith("__MACOSX")]


def is_archive(source: Source) -> bool:
    """Return whether `source` is a ZIP file whose members are separate inputs."""
    return bool(source.member_sizes) and not (
        _DOCUMENT_MEMBERS & source.member_sizes.keys() or list_kml_members(source)
    )


def decompress_gzip(source: Source) -> Source:
    """Return a source for the decompressed content of `source`, or `source` itself if it is not a gzip file."""
    if not is_gzip(source):
        return source
    content = io.BytesIO()
    with wrap_read_errors(source.location), source.open() as file, gzip.GzipFile(fileobj=file) as stream:
        try:
            while chunk := stream.read1(CHUNK_BYTES):
                source.progress.check_cancelled()
                source.reserve_uncompressed_bytes(len(chunk))
                content.write(chunk)
        except EOFError:
            if source.is_strict or not content.tell():
                raise
            source.add_warning("The gzip stream is truncated. Its complete part was read.")
    return _replace_content(source, content.getvalue())


def list_members(source: Source) -> list[str]:
    """Return the members of the archive `source`, without directories, documents, hidden files and sidecar files."""
    paths = {name: PurePosixPath(name) for name in source.member_sizes if not name.endswith("/")}
    return [
        name
        for name, path in paths.items()
        if path.suffix.lower() not in IGNORED_SUFFIXES
        and not any(IGNORED_NAME_PATTERN.fullmatch(part) for part in (path.name, *path.parts[:1]))
    ]


def iter_members(source: Source, names: list[str]) -> Iterator[Source]:
    """Yield a source for each of `names` in the archive `source`, with its own warnings and progress range."""
    name_by_lower_case = {name.lower(): name for name in source.member_sizes}
    with wrap_read_errors(source.location), source.open() as file, zipfile.ZipFile(file) as archive:

        def extract_member(name: str) -> bytes:
            content = io.BytesIO()
            with archive.open(name) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    source.progress.check_cancelled()
                    content.write(chunk)
            return content.getvalue()

        for index, name in enumerate(names):
            stem = name.lower().removesuffix(".shp") if name.lower().endswith(".shp") else None
            sidecar_names = {suffix: stem and name_by_lower_case.get(stem + suffix) for suffix in SIDECAR_SUFFIXES}
            member = replace(
                source,
                member_name=name,
                progress=source.progress.create_subtask(index / len(names), (index + 1) / len(names)),
                warning_texts=[],
                transformations=[],
            )
            try:
                with wrap_read_errors(member.location):
                    member.sidecars = {
                        suffix: extract_member(sidecar) for suffix, sidecar in sidecar_names.items() if sidecar
                    }
                    member = _replace_content(member, extract_member(name))
            except TrackFitError as error:  # deferred until the member is read, so that the others remain readable
                member.open = partial(_raise_error, error)
            yield member


def _raise_error(error: TrackFitError) -> NoReturn:
    raise error


def extract_only_input(source: Source) -> Source:
    """Return the content of a gzip file, the only input in a ZIP archive, or else `source` itself."""
    source = decompress_gzip(source)
    if not is_archive(source):
        return source
    names = list_members(source)
    if len(names) != 1:
        examples_text = f", such as {' and '.join(PurePath(name).name for name in names[:2])}" if names else ""
        raise source.make_error(
            f"The archive contains {len(names):,} data files{examples_text}. Extract the required one."
        )
    (member,) = iter_members(source, names)
    return decompress_gzip(replace(member, warning_texts=source.warning_texts, transformations=source.transformations))


def _replace_content(source: Source, content: bytes) -> Source:
    return replace(source, size=len(content), open=lambda: io.BytesIO(content), is_extracted=True)
