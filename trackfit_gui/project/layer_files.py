"""Reading of the files that become reference layers, and the lookup of the images that a project refers to."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from trackfit_gui.model import Progress
from trackfit_gui.project.state import Layer, Project
lazy from trackfit_gui.formats.ambiguity import AmbiguityResolver
lazy from trackfit_gui.formats.designs import dxf
lazy from trackfit_gui.formats.drawings import DrawingReader
lazy from trackfit_gui.formats.layers import read_layer
lazy from trackfit_gui.formats.rasters import is_tiff, read_raster
lazy from trackfit_gui.formats.source import Source, wrap_read_errors


def is_image_or_drawing(path: Path) -> bool:
    """Return whether `path` is a TIFF or DXF file."""
    with wrap_read_errors(path):
        return path.is_file() and (is_tiff(path) or dxf.recognises(Source.from_path(path)))


def load_layer(path: Path, resolve_ambiguity: AmbiguityResolver | None, progress: Progress) -> Layer:
    """Read a GeoTIFF image, a DXF drawing, or the geometry of any other input file."""
    if not is_image_or_drawing(path):
        return Layer(name=path.stem, lines=read_layer(path, resolve_ambiguity=resolve_ambiguity, progress=progress))
    # An image is read in windows, so the size limit of `Source.from_path` does not apply.
    source = Source(path=path, size=path.stat().st_size, open=lambda: path.open("rb"), progress=progress)
    if is_tiff(path):
        raster, outline = source.run_reader(read_raster, resolve_ambiguity)
        return Layer(name=path.stem, lines=(outline,), raster=raster, coordinate_system=source.coordinate_system)
    lines, texts = source.run_reader(DrawingReader().read_drawing, resolve_ambiguity)
    return Layer(name=path.stem, lines=(lines,), texts=texts, coordinate_system=source.coordinate_system)


def relocate_rasters(project: Project, project_directory: Path) -> Project:
    """Return `project` with each missing image resolved under `project_directory`, in case both were moved."""

    def relocate_raster(layer: Layer) -> Layer:
        if not layer.raster or Path(layer.raster.path).is_file():
            return layer
        parts = PureWindowsPath(layer.raster.path).parts  # accepts the separators of every platform
        candidates = (project_directory.joinpath(*parts[index:]) for index in range(1, len(parts)))
        path = next(filter(Path.is_file, candidates), None)
        return replace(layer, raster=replace(layer.raster, path=str(path))) if path else layer

    return replace(project, layers=tuple(map(relocate_raster, project.layers)))
