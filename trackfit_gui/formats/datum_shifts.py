"""The candidate datum transformations between a coordinate reference system and WGS 84."""

import math
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

lazy import pyproj
lazy from pyproj.crs import BoundCRS, CoordinateOperation
lazy from pyproj.transformer import AreaOfInterest, TransformerGroup

from trackfit_gui.formats.areas_of_use import contains_position
from trackfit_gui.formats.proj_database import has_geocentric_crs
from trackfit_gui.geometry.ellipsoid import SEMI_MAJOR_AXIS_M, get_geod, wrap_degrees
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.coordinate_system import WGS84_FRAME

WGS84 = "EPSG:4326"
# Typical accuracy of a three-parameter datum shift. It applies to a TOWGS84 clause, which states no accuracy.
DEFAULT_ACCURACY_M = 5.0
# A plate-fixed satellite frame drifts from WGS 84 by up to 7 cm a year, over about 30 years.
PLATE_FIXED_ACCURACY_M = 2.0
# The typical EPSG accuracy of a grid file, whose target is a national frame and not WGS 84 itself.
GRID_FILE_ACCURACY_M = 1.0
# Transformations of one datum differ by a few metres, and by about 20 m at worst. Other datums are 100 m or more away.
MAX_GRID_FILE_DIFFERENCE_M = 30.0
# The register's remarks name the actual target frame of a transformation that only approximates WGS 84.
_TARGET_FRAME_PATTERN = re.compile(
    r"[Pp]arameter.*? to (?!WGS)((?:(?! to )[^.])+?) \(\d+\)|Assumes ([^.]+?) and WGS 84 can be considered the same"
)

# Type aliases are evaluated lazily, so dataclass fields can use them without importing pyproj.
type Crs = pyproj.CRS


@dataclass(frozen=True, kw_only=True)
class DatumShift:
    """A datum transformation to WGS 84, evaluated for one position."""

    code: str  # such as EPSG:1633, or the path of a grid file; empty if the datum is WGS 84
    name: str
    accuracy_m: float
    is_accuracy_assumed: bool = False
    frame: str = WGS84_FRAME  # the reference frame of its results
    area: str = ""  # the description of its area of use
    area_deg2: float = math.inf  # the size of the bounding box of that area
    covers_position: bool = True
    missing_grids: tuple[str, ...] = ()  # it cannot be used without these files
    pipeline: str = ""  # the PROJ pipeline from (x, y) in the source system to (longitude, latitude)

    @property
    def restriction(self) -> str:
        """The reason why this transformation is unusable or unsuitable at the position, or an empty string."""
        reasons = [] if self.covers_position else ["for another area"]
        return "; ".join([*reasons, *(f"requires {grid_name}" for grid_name in self.missing_grids)])


def list_datum_shifts(crs: Crs, lat: float, lon: float, *, is_local_only: bool = True) -> list[DatumShift]:
    """Return the transformations for `crs` at `lat`, `lon`, in order of preference. Ballpark shifts are excluded.

    Those whose area of use contains the position are first, and then the most accurate. `is_local_only` excludes those
    whose bounding box does not contain the position.
    """
    if has_same_datum(crs, pyproj.CRS(WGS84)) and not crs.is_bound:
        return [DatumShift(code="", name="no datum shift", accuracy_m=0.0, pipeline=_build_pipeline(crs, WGS84))]
    lon = float(wrap_degrees(lon))
    # `DatumShift.missing_grids` reports the missing grid file instead.
    warnings.filterwarnings("ignore", "Best transformation is not available")
    area_of_interest = AreaOfInterest(lon, lat, lon, lat) if is_local_only else None
    group = TransformerGroup(crs, WGS84, always_xy=True, allow_ballpark=False, area_of_interest=area_of_interest)
    shifts = [_describe_operation(operation, lat, lon) for operation in group.unavailable_operations]
    for transformer in group.transformers:
        shifts.append(replace(_describe_operation(transformer, lat, lon), pipeline=transformer.to_proj4() or ""))
    if not shifts and _is_satellite_datum(crs):
        assert crs.geodetic_crs
        frame = crs.geodetic_crs.name
        shift = DatumShift(
            code=frame,
            name="no datum shift",
            accuracy_m=PLATE_FIXED_ACCURACY_M,
            is_accuracy_assumed=True,
            frame=frame,
            pipeline=_build_pipeline(crs, crs.geodetic_crs),
        )
        return [shift]
    return sorted(shifts, key=lambda shift: (not shift.covers_position, shift.accuracy_m, shift.area_deg2))


def load_grid_file(crs: Crs, path: Path, candidates: list[DatumShift], lat: float, lon: float) -> DatumShift:
    """Return the transformation by the NTv2 or GeoTIFF file at `path`. `candidates` is from `list_datum_shifts`.

    Raise `TrackFitError` if the file is unreadable, does not cover `lat`, `lon`, or is for another datum.
    """
    if not path.is_file():
        raise TrackFitError(f"The grid file {path} does not exist")
    path = path.resolve()
    source_crs = crs.source_crs if crs.is_bound else crs
    assert source_crs and source_crs.geodetic_crs
    operation = {
        "type": "Transformation",
        "name": path.name,
        "source_crs": source_crs.geodetic_crs.to_json_dict(),
        "target_crs": pyproj.CRS(WGS84).to_json_dict(),
        "method": {"name": "NTv2"},
        "parameters": [{"name": "Latitude and longitude difference file", "value": str(path)}],
    }
    try:
        pipeline = _build_pipeline(BoundCRS(source_crs, WGS84, CoordinateOperation.from_json_dict(operation)), WGS84)
        xy = pyproj.Transformer.from_pipeline(pipeline).transform(lon, lat, direction="INVERSE", errcheck=True)
    except pyproj.exceptions.ProjError as error:
        raise TrackFitError(
            f"{path} is not an NTv2 or GeoTIFF grid file that covers latitude {lat:.2f}, longitude {lon:.2f}"
        ) from error
    if reference := next((shift for shift in candidates if shift.pipeline), None):
        distance_m = get_geod().inv(lon, lat, *pyproj.Transformer.from_pipeline(reference.pipeline).transform(*xy))[2]
        if distance_m > MAX_GRID_FILE_DIFFERENCE_M + reference.accuracy_m:
            raise TrackFitError(
                f"The grid file {path} differs from {reference.name} by {distance_m:.0f} m, so it is not a "
                f"transformation from {source_crs.geodetic_crs.name} to WGS 84 or an equivalent frame"
            )
    # PROJ's name for a grid file is usually the agency's name with a prefix.
    for shift in candidates:
        if len(shift.missing_grids) == 1 and Path(shift.missing_grids[0]).stem.lower().endswith(path.stem.lower()):
            return replace(
                shift, code=str(path), name=f"the grid file {path.name}", missing_grids=(), pipeline=pipeline
            )
    return DatumShift(
        code=str(path),
        name=f"the grid file {path.name}",
        accuracy_m=GRID_FILE_ACCURACY_M,
        is_accuracy_assumed=True,
        frame=f"the target frame of {path.name}",
        pipeline=pipeline,
    )


def has_same_datum(crs: Crs, other_crs: Crs) -> bool:
    """Return whether a datum transformation of `crs` also applies to `other_crs`."""
    return bool(crs.geodetic_crs and crs.geodetic_crs.equals(other_crs.geodetic_crs, ignore_axis_order=True))


def _build_pipeline(source_crs: Crs, target_crs: Crs | str) -> str:
    return pyproj.Transformer.from_crs(source_crs, target_crs, always_xy=True).to_proj4() or ""


def _is_satellite_datum(crs: Crs) -> bool:
    """Return whether the datum of `crs` is geocentric, like CGCS2000, which has no registered transformation."""
    code = crs.geodetic_crs and crs.geodetic_crs.to_epsg()
    return bool(
        code and crs.ellipsoid and crs.ellipsoid.semi_major_metre == SEMI_MAJOR_AXIS_M and has_geocentric_crs(code)
    )


def _describe_operation(operation: CoordinateOperation | pyproj.Transformer, lat: float, lon: float) -> DatumShift:
    """Return the `DatumShift`, without a pipeline, of `operation`, which can also contain projections."""
    all_steps = operation.operations or [CoordinateOperation.from_json(operation.to_json())]
    steps = [step for step in all_steps if step.type_name != "Conversion"] or list(all_steps)
    areas = [step.area_of_use for step in steps if step.area_of_use]
    sizes_deg2 = [((area.east - area.west) % 360 or 360) * (area.north - area.south) for area in areas]
    return DatumShift(
        code="+".join(map(_get_code, steps)),
        name=" + ".join(step.name for step in steps),
        accuracy_m=operation.accuracy if operation.accuracy >= 0 else DEFAULT_ACCURACY_M,
        is_accuracy_assumed=operation.accuracy < 0,
        frame=_find_frame(steps[-1]),
        area=areas[sizes_deg2.index(min(sizes_deg2))].name or "" if areas else "",
        area_deg2=min(sizes_deg2, default=math.inf),
        covers_position=all(contains_position(area.bounds, area.name or "", lat, lon) for area in areas),
        missing_grids=tuple(grid.short_name for step in steps for grid in step.grids if not grid.available),
    )


def _get_code(step: CoordinateOperation) -> str:
    identifier = step.to_json_dict().get("id", {})
    # PROJ wraps the authority of a modified operation, as in INVERSE(EPSG).
    return f"EPSG:{identifier['code']}" if "EPSG" in identifier.get("authority", "") else step.name


def _find_frame(last_step: CoordinateOperation) -> str:
    """Return the reference frame of the results of a transformation that ends with `last_step`."""
    if last_step.params and all(parameter.value == 0 for parameter in last_step.params):
        definition = last_step.to_json_dict()
        names = (definition[key]["name"] for key in ("source_crs", "target_crs"))
        return next((name for name in names if name != WGS84_FRAME), WGS84_FRAME)
    match = _TARGET_FRAME_PATTERN.search(last_step.remarks or "")
    return match[1] or match[2] if match else WGS84_FRAME
