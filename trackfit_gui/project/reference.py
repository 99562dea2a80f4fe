"""Loading of the reference data with which a map is compared."""

from collections.abc import Sequence
from pathlib import Path

from trackfit_gui.formats.ambiguity import AmbiguityResolver
from trackfit_gui.formats.crs import use_coordinate_system
from trackfit_gui.formats.logs import read_survey
from trackfit_gui.formats.networks import is_network_file
from trackfit_gui.formats.output_detection import is_export
from trackfit_gui.formats.source import Source
from trackfit_gui.model import CoordinateSystem, Progress, Survey
from trackfit_gui.project.map_source import is_map, read_network
from trackfit_gui.track_map import TrackMap


def load_reference(
    path: str | Path,
    *,
    crs: str | None = None,
    columns: Sequence[str] | None = None,
    resolve_ambiguity: AmbiguityResolver | None = None,
    progress: Progress | None = None,
) -> TrackMap | Survey:
    """Return the map if `path` is a map, a network or a project. Otherwise read it as a log or a directory of logs."""
    if not Path(path).is_dir():
        source = Source.from_path(path)
        if is_map(path) or is_network_file(source) or source.run_reader(is_export):
            return read_network(path, crs=crs, resolve_ambiguity=resolve_ambiguity, progress=progress)
    return read_survey(path, crs=crs, columns=columns, resolve_ambiguity=resolve_ambiguity, progress=progress)


def load_reference_for_map(
    path: Path | None,
    system: CoordinateSystem | None,
    progress: Progress,
    resolve_ambiguity: AmbiguityResolver | None = None,
) -> TrackMap | Survey | None:
    """Load the reference at `path` with the datum transformation of the map's `system`. Return None without `path`."""
    with use_coordinate_system(system):
        return load_reference(path, resolve_ambiguity=resolve_ambiguity, progress=progress) if path else None
