"""Loading of a mixed set of input files. An unreadable file records an error, and the other files are still read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from trackfit_gui.model import CoordinateSystem, Pin, Progress, Survey, TrackFitError
from trackfit_gui.project import edits
from trackfit_gui.project.layer_files import is_image_or_drawing, load_layer
from trackfit_gui.project.map_source import is_map, read_as_project, read_network
from trackfit_gui.project.state import Layer, Project
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.formats.ambiguity import AmbiguityResolver
lazy from trackfit_gui.formats.crs import use_coordinate_system
lazy from trackfit_gui.formats.designs import is_design, read_design
lazy from trackfit_gui.formats.logs import read_survey
lazy from trackfit_gui.formats.networks import is_network_file
lazy from trackfit_gui.formats.pins import is_pins_file, read_pins
lazy from trackfit_gui.formats.source import Source
lazy from trackfit_gui.formats.tables.columns import is_pins_label


@dataclass(frozen=True, kw_only=True)
class LoadRequest:
    """The files to load, and the options for their readers."""

    paths: tuple[
        Path, ...
    ] = ()  # logs, directories, pins files, a network, and one project or map; classified by content
    pins: tuple[Path, ...] = ()
    layers: tuple[Path, ...] = ()
    crs: str | None = None
    columns: Sequence[str] | None = None
    pins_crs: str | None = None
    pins_columns: Sequence[str] | None = None
    coordinate_system: CoordinateSystem | None = None  # of the project to which the files are added


@dataclass(kw_only=True)
class LoadResult:
    """The data read for a `LoadRequest`, and the messages of the files that failed."""

    project: Project | None = None  # replaces the current project
    path: Path | None = None  # the file from which `project` was read
    survey: Survey | None = None
    network: TrackMap | None = None
    pins: list[Pin] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add_to_project(self, project: Project) -> Project:
        """Return `project` with the loaded passes, network, layers and pins.

        A loaded pin replaces the pin of the same name, so that a corrected pins file can be reloaded.
        """
        project = edits.add_passes(project, self.survey) if self.survey else project
        project = edits.set_network(project, self.network) if self.network else project
        for layer in self.layers:
            if layer.design:
                project = edits.add_design(project, layer.name, layer.design)
            else:
                project = edits.append_layer(project, layer)
        return edits.add_pins(project, self.pins, update=True)

    def list_messages(self, project: Project) -> list[str]:
        """Return the errors, a message naming the pins of `project` that are replaced, and the readers' warnings."""
        pins_by_name, replaced_names = {pin.name: pin for pin in project.pins}, []
        for pin in self.pins:
            if replace(pins_by_name.setdefault(pin.name, pin), source=pin.source) != pin:
                replaced_names.append(pin.name)
        messages = list(self.errors)
        if replaced_names:
            messages.append(f"These pins replaced existing pins of the same name: {', '.join(replaced_names)}")
        return [*messages, *(self.survey.warnings if self.survey else ())]

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Suppress a `TrackFitError` within the context, and append its message to `errors`."""
        try:
            yield
        except TrackFitError as error:
            self.errors.append(str(error))


def load_files(request: LoadRequest, resolve_ambiguity: AmbiguityResolver | None, progress: Progress) -> LoadResult:
    """Read the files of `request`. `resolve_ambiguity` is called for ambiguous input, such as an unstated CRS."""
    result, log_paths, pins_paths, layer_paths = LoadResult(), [], list(request.pins), list(request.layers)
    for path in request.paths:
        progress.check_cancelled()
        with result.collect_errors():
            if is_image_or_drawing(path):
                layer_paths.append(path)
            elif is_map(path):
                _load_project(path, result, progress)
            elif path.is_file() and is_network_file(Source.from_path(path)):
                result.network = read_network(path, resolve_ambiguity=resolve_ambiguity, progress=progress)
            elif path.is_file() and is_design(Source.from_path(path)):
                with use_coordinate_system(request.coordinate_system):
                    result.layers.append(Layer(name=path.stem, lines=(), design=read_design(path, progress=progress)))
            else:
                detected_pins_paths = [] if request.pins else _find_pins_files(path)
                pins_paths += detected_pins_paths
                if detected_pins_paths != [path]:
                    log_paths.append(path)
    with use_coordinate_system(result.project.coordinate_system if result.project else request.coordinate_system):
        request = replace(request, layers=tuple(layer_paths))
        _load_inputs(request, log_paths, pins_paths, result, resolve_ambiguity, progress)
    return result


def _load_inputs(
    request: LoadRequest,
    log_paths: list[Path],
    pins_paths: list[Path],
    result: LoadResult,
    resolve_ambiguity: AmbiguityResolver | None,
    progress: Progress,
) -> None:
    """Read the logs, the pins files and the layers of `request` into `result`."""
    for path in pins_paths:
        with result.collect_errors():
            result.pins += read_pins(
                path,
                crs=request.pins_crs,
                columns=request.pins_columns,
                resolve_ambiguity=resolve_ambiguity,
                progress=progress.create_subtask(0, 0),
            )
    for path in request.layers:
        with result.collect_errors():
            result.layers.append(load_layer(path, resolve_ambiguity, progress))
    if log_paths:
        with result.collect_errors():
            result.survey = read_survey(
                log_paths,
                crs=request.crs,
                columns=request.columns,
                skip_unreadable=True,
                ignore=pins_paths,
                resolve_ambiguity=resolve_ambiguity,
                progress=progress,
            )


def _load_project(path: Path, result: LoadResult, progress: Progress) -> None:
    """Read the project or map at `path` into `result`. Raise `TrackFitError` if `result` already has one."""
    if result.path:
        raise TrackFitError(
            f"{path} was not opened: a window has one project or map, and {result.path.name} is already open."
        )
    result.project = read_as_project(path, progress)
    result.path = path


def _find_pins_files(path: Path) -> list[Path]:
    """Return `[path]` if it is a pins file. For a directory, return the files whose name and content indicate pins."""
    candidates = (
        [child for child in sorted(path.glob("[!.~]*")) if is_pins_label(child.stem)] if path.is_dir() else [path]
    )
    return [candidate for candidate in candidates if is_pins_file(candidate)]
