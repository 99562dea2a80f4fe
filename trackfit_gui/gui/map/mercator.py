"""Web Mercator, the projection of the background tiles. It is used for display only, never for results."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.gui.drawing.view_transform import ViewTransform

RADIUS_M = 6378137.0
WORLD_WIDTH = 2 * math.pi * RADIUS_M  # in projected units, which equal metres at the equator
MAX_LATITUDE_DEG = 89.9  # the poles project to infinity


@dataclass(frozen=True)
class Mercator:
    """Web Mercator with its longitude discontinuity opposite `central_meridian_deg`.

    A central meridian of ±180° keeps a line continuous across the antimeridian.
    """

    central_meridian_deg: float = 0.0

    @classmethod
    def from_longitude(cls, lon: float) -> Mercator:
        """Return the projection whose central meridian, 0° or ±180°, is nearest to `lon` degrees."""
        return cls(0.0 if math.cos(math.radians(lon)) >= 0 else math.copysign(180.0, lon))

    def to_xy(self, *, lat: ArrayLike, lon: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Project `lat` and `lon`, in degrees, clamping `lat` to ±`MAX_LATITUDE_DEG`."""
        wrapped_lon = self.central_meridian_deg + wrap_degrees(np.asarray(lon, float) - self.central_meridian_deg)
        phi = np.radians(np.clip(np.asarray(lat, float), -MAX_LATITUDE_DEG, MAX_LATITUDE_DEG))
        return wrapped_lon * (WORLD_WIDTH / 360), RADIUS_M * np.arcsinh(np.tan(phi))


def unproject_points(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the latitudes and longitudes of the projected points (`x`, `y`), with longitudes in [-180°, 180°]."""
    return np.degrees(np.arctan(np.sinh(y / RADIUS_M))), wrap_degrees(x * 360 / WORLD_WIDTH)


def to_lat_lon(x: float, y: float) -> tuple[float, float]:
    """Return the latitude and longitude of the projected point (`x`, `y`), with the longitude in [-180°, 180°]."""
    lat, lon = unproject_points(np.array(x), np.array(y))
    return float(lat), float(lon)


def compute_metres_per_px(transform: ViewTransform) -> float:
    """Return the ground distance of one pixel at the centre of the viewport of `transform`."""
    return compute_metres_per_unit(transform.centre_y) / transform.x_scale


def compute_metres_per_unit(y: float) -> float:
    """Return the ground distance of one projected unit at the northing `y`."""
    return 1 / math.cosh(y / RADIUS_M)
