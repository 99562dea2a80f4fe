"""Reading and writing map files. `registry` lists the formats."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from trackfit_gui.formats.atomic import reject_input_overwrite, replace_atomically
from trackfit_gui.formats.maps.grid import check_grid_crs, select_grid
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.maps.registry import FORMATS, Format, find_format, list_suffixes
from trackfit_gui.formats.maps.tfmap import encode_map
from trackfit_gui.formats.output_detection import reject_user_data_overwrite
from trackfit_gui.model import Progress, Survey, TrackFitError
from trackfit_gui.model.job_details import JobDetails
from trackfit_gui.model.routes import list_parts
from trackfit_gui.track_map import TrackMap

__all__ = ["FORMATS", "Format", "check_target", "compute_tfmap_size", "find_format", "read_map", "write_map"]

# The map CSV of a national network of 50,000 km is about 60 MB at the default tolerance.
MAX_MAP_FILE_BYTES = 500_000_000
MIN_PLAN_SCALE, MAX_PLAN_SCALE = 100, 10_000_000  # denominators: from one turnout to a country on a sheet


def check_target(
    path: str | Path,
    *,
    crs: str | None = None,
    required_m: float | None = None,
    plan_scale: int | None = None,
    has_reference: bool = False,
    inputs: Iterable[str | Path] = (),
) -> Format:
    """Run the checks of `write_map` that do not depend on the map, and return the format of `path`.

    Raise `TrackFitError` if `path` cannot be written or is one of `inputs`, or if an option is invalid for it.
    """
    path = Path(path)
    if not (file_format := find_format(path)):
        raise TrackFitError(f"Cannot determine the format of {path}: the suffix must be {list_suffixes()}")
    if not path.parent.is_dir():
        raise TrackFitError(f"Cannot write {path}: there is no directory {path.parent}")
    if path.is_dir():
        raise TrackFitError(f"Cannot write {path}: it is a directory")
    reject_input_overwrite([path], inputs)
    reject_user_data_overwrite(path)
    if crs and not file_format.supports_crs:
        suffixes = list_suffixes(lambda candidate: candidate.supports_crs)
        raise TrackFitError(f"{path} is always in WGS 84. A coordinate system requires the suffix {suffixes}.")
    if crs:
        check_grid_crs(crs, allow_wgs84=not file_format.requires_grid)
    if required_m is not None and not file_format.has_verdict:
        suffixes = list_suffixes(lambda candidate: candidate.has_verdict)
        raise TrackFitError(f"{path} contains no verdict. A required accuracy applies only to the report ({suffixes}).")
    if required_m is not None and not 0 < required_m < math.inf:
        raise TrackFitError(f"The required accuracy must be a finite distance above 0 m, not {required_m:g}")
    if has_reference and not file_format.has_verdict:
        suffixes = list_suffixes(lambda candidate: candidate.has_verdict)
        raise TrackFitError(f"{path} contains no comparison. A reference applies only to the report ({suffixes}).")
    if plan_scale is not None and not file_format.has_plan_sheets:
        raise TrackFitError(f"{path} contains no plan sheets. A plan scale applies only to the PDF report.")
    if plan_scale is not None and plan_scale not in range(MIN_PLAN_SCALE, MAX_PLAN_SCALE + 1):
        raise TrackFitError(
            f"The plan scale must be an integer from {MIN_PLAN_SCALE:,} to {MAX_PLAN_SCALE:,}, not {plan_scale!r}"
        )
    return file_format


def write_map(
    track_map: TrackMap,
    path: str | Path,
    *,
    crs: str | None = None,
    transformation: str | None = None,
    required_m: float | None = None,
    job: JobDetails | None = None,
    reference: TrackMap | Survey | None = None,
    plan_scale: int | None = None,
    allow_incomplete: bool = False,
    progress: Progress | None = None,
) -> str | None:
    """Write `track_map` atomically to `path`, in the format selected by its suffix. Inputs are never overwritten.

    `crs` is a projected coordinate system, and `transformation` the EPSG code or grid file of its datum transformation.
    Both default to those of the map (see `select_grid`). A map with failed sections raises `TrackFitError`
    unless `allow_incomplete` is true. Return a description of the projection and the accuracy of its datum shift, or
    None if no projection was selected.

    The report evaluates the map against `required_m`, prints `job` instead of `track_map.job`, and compares
    the map with `reference`. Its plan sheets have a scale of 1:`plan_scale`.
    """
    path = Path(path)
    file_format = check_target(
        path,
        crs=crs,
        required_m=required_m,
        plan_scale=plan_scale,
        has_reference=reference is not None,
        inputs=track_map.sources,
    )
    check_map(track_map, path, allow_incomplete=allow_incomplete, requires_fit=file_format.requires_fit)
    grid = None
    if file_format.supports_crs:
        grid = select_grid(track_map, crs, transformation, is_cad=file_format.requires_grid)
    options = ExportOptions(
        grid=grid,
        required_m=required_m,
        reference=reference,
        plan_scale=plan_scale and int(plan_scale),
        progress=progress or Progress(),
    )
    if job is not None:
        track_map = replace(track_map, job=job)
    module = file_format.load_module()
    with replace_atomically(path, track_map.sources) as temp_path:
        module.write(track_map, temp_path, options)
        options.progress.report_step("Writing", 1.0)
        if hasattr(module, "prepare_overwrite"):
            module.prepare_overwrite(path)
    return grid.description if grid else None


def read_map(path: str | Path, *, progress: Progress | None = None) -> TrackMap:
    """Read the map CSV, .tfmap or network GeoJSON file at `path`. Raise `TrackFitError` if it is damaged."""
    path = Path(path)
    if not (file_format := find_format(path)) or not file_format.is_readable:
        suffixes = list_suffixes(lambda candidate: candidate.is_readable)
        raise TrackFitError(f"{path} cannot be read as a map: the suffix must be {suffixes}")
    try:
        if path.stat().st_size > MAX_MAP_FILE_BYTES:
            raise TrackFitError(f"{path} exceeds the size limit of {MAX_MAP_FILE_BYTES / 1e6:g} MB for a map file")
        track_map = file_format.load_module().read_file(path, progress or Progress())
        return replace(track_map, sources=(str(path.resolve()),))
    except OSError as error:
        raise TrackFitError(f"Cannot read {path}: {error.strerror or error}") from error


def compute_tfmap_size(track_map: TrackMap) -> int:
    """Return the size of `track_map` as a .tfmap file, in bytes."""
    return len(encode_map(track_map, ExportOptions()))


def check_map(track_map: TrackMap, path: Path | str, *, allow_incomplete: bool, requires_fit: bool = False) -> None:
    """Raise `TrackFitError` if `track_map` must not be exported. `path` names the output in the message."""
    if track_map.failures and not allow_incomplete:
        failures = "; ".join(f"{failure.section} ({failure.reason})" for failure in track_map.failures)
        raise TrackFitError(
            f"{path} was not written, because the map is incomplete. Missing sections: {failures}. "
            "Allow an incomplete map (--allow-incomplete) to write it, marked as incomplete."
        )
    if not track_map.sections:
        raise TrackFitError(f"{path} was not written, because the map has no sections")
    ((name, name_count),) = Counter(section.name for section in track_map.sections).most_common(1)
    if name_count > 1:
        raise TrackFitError(f"{path} was not written, because {name_count} sections are named {name}")
    if requires_fit and not any(part.fit for section in track_map.sections for part in list_parts(section)):
        raise TrackFitError(
            f"{path} requires fit results, which a map file does not store. Export it from a project or during a fit."
        )
