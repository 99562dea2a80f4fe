"""The output files of `trackfit fit`, which are validated before the fit and written after it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from trackfit_gui.formats import maps
from trackfit_gui.formats.atomic import reject_input_overwrite, replace_atomically
from trackfit_gui.formats.maps.registry import list_suffixes
from trackfit_gui.model import Progress, Survey, TrackFitError
from trackfit_gui.project import Project, is_project, save_project
from trackfit_gui.project.overwrite_check import list_lost_work
from trackfit_gui.track_map import TrackMap


@dataclass(frozen=True, kw_only=True)
class OutputFiles:
    """Output paths and export options. Construction raises `TrackFitError` if an output cannot be written."""

    paths: list[Path]
    input_paths: list[Path]  # files and directories
    crs: str | None
    required_m: float | None
    plan_scale: int | None
    has_reference: bool
    overwrite: bool  # replace a project file even if it has inputs or edits that the new project lacks

    def __post_init__(self) -> None:
        self._reject_input_overwrite(self.input_paths)
        map_formats = []
        for path in self.paths:
            if not is_project(path):
                map_formats.append(maps.check_target(path, **self._select_options(path, self.required_m)))
            elif path.is_dir():
                raise TrackFitError(f"Cannot write {path}: it is a directory")
            with replace_atomically(path):  # an empty transaction, which only checks that `path` is writable
                pass
        if self.crs and not any(map_format.supports_crs for map_format in map_formats):
            suffixes = list_suffixes(lambda map_format: map_format.supports_crs)
            raise TrackFitError(f"--export-crs requires an output with one of the suffixes {suffixes}")
        if self.has_reference and not any(map_format.has_verdict for map_format in map_formats):
            suffixes = list_suffixes(lambda map_format: map_format.has_verdict)
            raise TrackFitError(f"--reference requires a report among the outputs ({suffixes})")
        if self.plan_scale is not None and not any(map_format.has_plan_sheets for map_format in map_formats):
            raise TrackFitError("--plan-scale requires a PDF report among the outputs")

    def reject_overwrite(self, project: Project) -> None:
        """Raise `TrackFitError` if an output is a source of `project`, or a project file with other inputs or edits."""
        self._reject_input_overwrite(project.sources)
        for path in filter(is_project, self.paths):
            if self.overwrite or not path.exists() or path.resolve() in project.file_checksums:
                continue
            try:
                lost_work = list_lost_work(project, path)
            except TrackFitError as error:
                raise TrackFitError(f"{error}. Use --overwrite to replace it.") from error
            if lost_work:
                raise TrackFitError(
                    f"{path} is not replaced, because it has content that this fit lacks: {', '.join(lost_work)}. "
                    "Pass it as an input to update it, or use --overwrite to replace it."
                )

    def _reject_input_overwrite(self, input_paths: Iterable[str | Path]) -> None:
        """Raise `TrackFitError` if an output is one of `input_paths`. An input project may be updated."""
        input_paths = list(input_paths)
        reject_input_overwrite(self.paths, (path for path in input_paths if not is_project(path)))
        reject_input_overwrite((path for path in self.paths if not is_project(path)), input_paths)

    def write_files(
        self, project: Project, *, reference: TrackMap | Survey | None, allow_incomplete: bool, progress: Progress
    ) -> list[str]:
        """Write all outputs, and return the descriptions of the projected coordinate systems that they use.

        Project files are written first, so they are saved even if failed sections prevent writing the maps.
        """
        track_map = project.current_map()
        project_paths = [path for path in self.paths if is_project(path)]
        for path in project_paths:
            save_project(project, path, overwrite=self.overwrite, progress=progress)
        if track_map.failures and not allow_incomplete:
            reasons = "".join(f"\n  {failure.section}: {failure.reason}" for failure in track_map.failures)
            saved_message = f" The project was saved as {project_paths[0]}." if project_paths else ""
            raise TrackFitError(
                f"No map was written, because these sections failed:{reasons}\n"
                f"Use --allow-incomplete to write the map without them.{saved_message}"
            )
        export_map = partial(maps.write_map, track_map, allow_incomplete=allow_incomplete, progress=progress)
        map_paths = [path for path in self.paths if not is_project(path)]
        grids = [
            export_map(path, **self._select_options(path, project.required_m, reference=reference))
            for path in map_paths
        ]
        return [*dict.fromkeys(filter(None, grids))]

    def _select_options(self, path: Path, required_m: float | None, **report_options: Any) -> dict[str, Any]:
        """Return those export arguments that the format of `path` accepts. Only a report accepts `report_options`."""
        if not (map_format := maps.find_format(path)):
            return {}
        return {
            "crs": self.crs if map_format.supports_crs else None,
            "plan_scale": self.plan_scale if map_format.has_plan_sheets else None,
            **({"required_m": required_m, **report_options} if map_format.has_verdict else {}),
        }
