"""Conversion of maps, surveys and located fixes to GeoDataFrames in WGS 84."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
lazy import geopandas
lazy import pandas as pd
lazy import shapely.geometry

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.model import (
    FixQuality,
    FixStatus,
    Line,
    Locations,
    Section,
    SectionFit,
    Survey,
    TrackFitError,
    TrackNetwork,
    mask_undated_times,
)
from trackfit_gui.model.locations import MatchState
from trackfit_gui.model.section_sampling import interpolate_sigma
from trackfit_gui.notebook.features import build_feature_collection, build_geometry

type Frame = geopandas.GeoDataFrame

CRS = "EPSG:4326"


def map_to_frame(track_map: TrackNetwork, table: str) -> Frame:
    """Return `table` of `track_map`. See `TrackMap.to_frame`."""
    if table not in _BUILDER_BY_TABLE:
        raise TrackFitError(f"Unknown table {table!r}: expected one of {', '.join(_BUILDER_BY_TABLE)}")
    return _BUILDER_BY_TABLE[table](track_map)


def survey_to_frame(survey: Survey) -> Frame:
    """Return one row per fix of `survey`. `time` is in UTC."""
    columns = _concatenate_columns(
        {"pass": np.full(len(survey_pass), index)}
        | {
            name: getattr(survey_pass, name)
            for name in ("time_s", "lat", "lon", "height_m", "accuracy_m", "quality", "excluded")
        }
        for index, survey_pass in enumerate(survey.passes)
    )
    columns["pass"] = _to_categorical(columns["pass"], [survey_pass.name for survey_pass in survey.passes])
    columns["quality"] = _to_categorical(columns["quality"], [quality.name for quality in FixQuality])
    columns["time_s"] = pd.to_datetime(np.round(mask_undated_times(columns["time_s"]) * 1e6), unit="us", utc=True)
    return _build_point_frame(columns).rename(columns={"time_s": "time"})


def locations_to_frame(locations: Locations, track_map: TrackNetwork) -> Frame:
    """Return one row per point of `locations`, with the `sigma_m` of `track_map` at its chainage."""
    if locations.section_names != tuple(section.name for section in track_map.sections):
        raise TrackFitError("locations must come from track_map, but their section names differ")
    arrays = {name: values for name, values in vars(locations).items() if isinstance(values, np.ndarray)}
    arrays.pop("section", None)  # present once the cached property has been read
    section_index, line_km = arrays.pop("section_index"), arrays.pop("line_km")
    if locations.line_names:
        arrays |= {"line": locations.line, "track": locations.track, "line_km": line_km}
    arrays["state"] = _to_categorical(locations.state, [state.name for state in MatchState])
    sigma_m = interpolate_sigma(track_map, section_index, locations.chainage_m)
    return _build_point_frame(
        {"section": _to_categorical(section_index, locations.section_names), **arrays, "sigma_m": sigma_m}
    )


def _build_section_frame(track_map: TrackNetwork) -> Frame:
    frame = geopandas.GeoDataFrame.from_features(build_feature_collection(track_map), crs=CRS)
    frame = frame.astype({"mean_sigma_m": float, "max_sigma_m": float})
    return frame[[*frame.columns.drop("geometry"), "geometry"]]


def _build_vertex_frame(track_map: TrackNetwork) -> Frame:
    columns = _concatenate_columns(
        {"section": np.full(len(section.vertices), index)}
        | {name: getattr(section.vertices, name) for name in ("chainage_m", "lat", "lon", "height_m", "sigma_m")}
        for index, section in enumerate(track_map.sections)
    )
    columns["section"] = _to_categorical(columns["section"], [section.name for section in track_map.sections])
    return _build_point_frame(columns)


def _build_pin_frame(track_map: TrackNetwork) -> Frame:
    names = ["name", "lat", "lon", "kind", "sigma_m", "height_m", "offset_m", "km", "surveyed", "divides"]
    frame = pd.DataFrame([[getattr(pin, name) for name in names] for pin in track_map.pins], columns=names)
    return _build_point_frame(frame.astype(dict.fromkeys(("lat", "lon", "height_m", "offset_m", "km"), float)))


def _build_element_frame(track_map: TrackNetwork) -> Frame:
    rows, geometries = [], []
    for section, fit in _list_fits(track_map, "elements"):
        for element in fit.elements:
            rows.append(
                {"section": section.name, "kind": element.kind.value, "radius_m": element.radius_m, **vars(element)}
            )
            part = _extract_interval(fit.line, element.start_m, element.start_m + element.length_m)
            geometries.append(shapely.geometry.shape(build_geometry(part)))
    frame = pd.DataFrame(rows)
    frame = frame.astype({name: float for name in frame.columns if name.endswith("_m")})
    return geopandas.GeoDataFrame(frame, geometry=geometries, crs=CRS)


def _build_residual_frame(track_map: TrackNetwork) -> Frame:
    def get_columns(index: int, fit: SectionFit) -> dict[str, Any]:
        matches = fit.matches
        lat, lon, _ = fit.line.interpolate_positions(matches.chainage_m, matches.offset_m)
        return {
            "section": np.full(len(lat), index),
            "pass": matches.pass_index,
            "fix_index": matches.fix_index,
            "status": matches.status,
            "chainage_m": matches.chainage_m,
            "offset_m": matches.offset_m,
            "residual_m": matches.residual_m,
            "sigma_m": np.interp(matches.chainage_m, fit.line.chainage_m, fit.line.sigma_m),
            "lat": lat,
            "lon": lon,
        }

    fits = _list_fits(track_map, "residuals")
    columns = _concatenate_columns(get_columns(index, fit) for index, (_, fit) in enumerate(fits))
    columns["section"] = _to_categorical(columns["section"], [section.name for section, _ in fits])
    columns["pass"] = _to_categorical(columns["pass"], [usage.name for usage in track_map.uses])
    columns["status"] = _to_categorical(columns["status"], [status.label for status in sorted(FixStatus)])
    return _build_point_frame(columns)


_BUILDER_BY_TABLE: dict[str, Callable[[TrackNetwork], Frame]] = {
    "sections": _build_section_frame,
    "vertices": _build_vertex_frame,
    "pins": _build_pin_frame,
    "elements": _build_element_frame,
    "residuals": _build_residual_frame,
}


def _list_fits(track_map: TrackNetwork, table: str) -> list[tuple[Section, SectionFit]]:
    if not (fits := [(section, section.fit) for section in track_map.sections if section.fit]):
        raise TrackFitError(f"The table {table!r} requires fit results, which a map file does not store")
    return fits


def _extract_interval(line: Line, start_m: float, end_m: float) -> Line:
    interior = slice(*np.searchsorted(line.chainage_m, [start_m, end_m]))
    lat, lon, _ = line.interpolate_positions([start_m, end_m])
    return Line(lat=np.insert(lat, 1, line.lat[interior]), lon=np.insert(lon, 1, line.lon[interior]))


def _concatenate_columns(blocks: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    if not (blocks := list(blocks)):
        raise TrackFitError("There is nothing to convert: the survey or map is empty")
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _to_categorical(codes: IntArray, labels: Sequence[str]) -> pd.Categorical:
    """Return `labels[codes]`, with a missing value for the code -1."""
    return pd.Categorical(labels).take(codes.astype(int), allow_fill=True)


def _build_point_frame(columns: Mapping[str, FloatArray]) -> Frame:
    points = geopandas.points_from_xy(wrap_degrees(np.asarray(columns["lon"])), columns["lat"])
    return geopandas.GeoDataFrame(columns, geometry=points, crs=CRS)
