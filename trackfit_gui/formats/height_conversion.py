"""Conversion of heights between the ellipsoid and sea level, with a geoid grid or the separation that a log states."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
lazy import pyproj

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import HeightDatum, Pass, Pin, Survey, TrackFitError

# The geoid is between 107 m below and 86 m above the ellipsoid. A larger value means a wrong unit or file.
MAX_SEPARATION_M = 110.0


class GeoidGrid:
    """A GTX or GeoTIFF file of geoid heights above the ellipsoid. Construction raises `TrackFitError` if unreadable."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        if not self._path.is_file():
            raise TrackFitError(f"The geoid grid {path} does not exist")
        pyproj.network.set_network_enabled(False)
        quoted_path = str(self._path.resolve()).replace('"', '""')
        try:
            self._transformer = pyproj.Transformer.from_pipeline(
                f'+proj=vgridshift +grids="{quoted_path}" +multiplier=1'
            )
        except pyproj.exceptions.ProjError as error:
            raise TrackFitError(f"{path} is not a geoid grid in GTX or GeoTIFF format") from error

    def interpolate_separation(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        """Return the geoid separation in metres at `lat`, `lon`, or NaN outside the grid."""
        separation_m = self._transformer.transform(lon, lat, np.zeros_like(lat))[2]
        separation_m = np.where(np.abs(separation_m) <= MAX_SEPARATION_M, separation_m, np.nan)
        if np.isnan(separation_m).all():
            raise TrackFitError(
                f"The geoid grid {self._path} has no geoid height at latitude {lat[0]:.4f}, longitude {lon[0]:.4f}"
            )
        return separation_m


def convert_heights(
    survey: Survey, pins: Iterable[Pin], datum: HeightDatum | str, *, geoid: str | os.PathLike[str] | None = None
) -> tuple[Survey, tuple[Pin, ...]]:
    """Return `survey` and `pins` with their heights above `datum`, which is "ellipsoid" or "sea level".

    `geoid` is the path of a geoid grid. Without it, the separation in each log is used, which does not convert pins: a
    receiver's geoid model can be metres from the datum of a levelled height. Raise `TrackFitError` if a pin or most of
    the fixes cannot be converted.
    """
    if datum not in (HeightDatum.ELLIPSOID, HeightDatum.SEA_LEVEL):
        raise TrackFitError(f"The height datum must be 'ellipsoid' or 'sea level', not {str(datum)!r}")
    datum, grid = HeightDatum(datum), GeoidGrid(geoid) if geoid else None
    passes = tuple(_convert_pass(survey_pass, datum, grid) for survey_pass in survey.passes)
    height_counts = _count_heights(passes)
    if height_counts[datum] < max(height_counts.values()):
        failed_pass = next(
            survey_pass
            for survey_pass in passes
            if survey_pass.height_datum is not datum and np.isfinite(survey_pass.height_m).any()
        )
        is_unknown = failed_pass.height_datum is HeightDatum.UNKNOWN
        cause = (
            "its log does not state their datum"
            if is_unknown
            else "its log has no geoid separation. Specify a geoid grid"
        )
        raise TrackFitError(f"The heights of pass {failed_pass.name} cannot be converted, because {cause}.")
    survey = survey if passes == survey.passes else replace(survey, passes=passes)
    return survey, tuple(_convert_pin(pin, datum, grid) for pin in pins)


def unify_height_datums(survey: Survey) -> Survey:
    """Return `survey` with as many heights as possible on one datum, converted by the separation in each log."""
    height_counts = _count_heights(survey.passes)
    if not (height_counts[HeightDatum.ELLIPSOID] and height_counts[HeightDatum.SEA_LEVEL]):
        return survey
    datums = sorted((HeightDatum.ELLIPSOID, HeightDatum.SEA_LEVEL), key=height_counts.__getitem__, reverse=True)
    passes_by_datum = {
        datum: tuple(_convert_pass(survey_pass, datum, None) for survey_pass in survey.passes) for datum in datums
    }
    best_datum = max(datums, key=lambda datum: _count_heights(passes_by_datum[datum])[datum])
    return replace(survey, passes=passes_by_datum[best_datum])


def _count_heights(passes: Iterable[Pass]) -> dict[HeightDatum, int]:
    """Return the number of fixes that have a height and are not excluded, for each datum."""
    height_counts = dict.fromkeys(HeightDatum, 0)
    for survey_pass in passes:
        height_counts[survey_pass.height_datum] += int(
            (np.isfinite(survey_pass.height_m) & ~survey_pass.excluded).sum()
        )
    return height_counts


def _convert_pass(survey_pass: Pass, datum: HeightDatum, grid: GeoidGrid | None) -> Pass:
    """Return `survey_pass` with heights above `datum`, or unchanged if it cannot be converted."""
    if survey_pass.height_datum is HeightDatum.UNKNOWN:
        return survey_pass
    log_separation_m = survey_pass.geoid_separation_m
    has_separation = np.isfinite(log_separation_m)
    # A receiver measures above the ellipsoid. With a grid, its own coarse geoid model is removed from its heights.
    replaces_model = grid and datum is HeightDatum.SEA_LEVEL and has_separation.any()
    if (survey_pass.height_datum is datum and not replaces_model) or not (grid or has_separation.any()):
        return survey_pass
    separation_m = grid.interpolate_separation(survey_pass.lat, survey_pass.lon) if grid else log_separation_m
    height_m = survey_pass.height_m
    if survey_pass.height_datum is HeightDatum.SEA_LEVEL:
        height_m = height_m + (log_separation_m if has_separation.any() else separation_m)
    if datum is HeightDatum.SEA_LEVEL:
        height_m = height_m - separation_m
    return replace(survey_pass, height_m=height_m, geoid_separation_m=separation_m, height_datum=datum)


def _convert_pin(pin: Pin, datum: HeightDatum, grid: GeoidGrid | None) -> Pin:
    if pin.height_m is None or pin.height_datum is datum:
        return pin
    if pin.height_datum is HeightDatum.UNKNOWN:
        raise TrackFitError(
            f"The height of pin {pin.name} cannot be converted, because its datum is unknown. "
            "Name its column height_ellipsoid_m or height_sea_level_m."
        )
    if not grid:
        raise TrackFitError(
            f"The height of pin {pin.name} is above {pin.height_datum}. Specify a geoid grid to convert it."
        )
    separation_m = float(grid.interpolate_separation(np.array([pin.lat]), np.array([pin.lon]))[0])
    sign = 1 if datum is HeightDatum.ELLIPSOID else -1
    return replace(pin, height_m=pin.height_m + sign * separation_m, height_datum=datum)
