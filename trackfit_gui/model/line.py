"""A geodesic polyline on the WGS 84 ellipsoid."""

from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.geometry import ellipsoid
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.array_fields import declare_optional_array, normalize_array_fields
from trackfit_gui.model.array_parameters import to_float_array


@dataclass(frozen=True, kw_only=True, eq=False)
class Line:
    """Two or more points joined by geodesics. `height_m` and `sigma_m` are linear between them, and NaN if unknown."""

    lat: FloatArray
    lon: FloatArray
    height_m: FloatArray = declare_optional_array()
    sigma_m: FloatArray = declare_optional_array()  # the cross-track standard deviation of the fitted line

    def __post_init__(self) -> None:
        normalize_array_fields(self, len(self.lat), lat=np.nan, lon=np.nan, height_m=np.nan, sigma_m=np.nan)

    def __len__(self) -> int:
        return len(self.lat)

    @override
    def __repr__(self) -> str:
        return f"<Line: {len(self):,} points, {self.length_m:,.1f} m>"

    @cached_property
    def chainage_m(self) -> FloatArray:
        return ellipsoid.compute_geodesic_chainage(lat=self.lat, lon=self.lon)

    @property
    def length_m(self) -> float:
        return float(self.chainage_m[-1])

    def interpolate_positions(
        self, chainage_m: ArrayLike, offset_m: ArrayLike = 0.0
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return latitude, longitude and line azimuth, in degrees, at `chainage_m` and `offset_m` to the right."""
        query_chainage_m, query_offset_m = np.broadcast_arrays(
            np.atleast_1d(to_float_array(chainage_m, "chainage_m")), to_float_array(offset_m, "offset_m")
        )
        segment_index = np.clip(np.searchsorted(self.chainage_m, query_chainage_m, side="right") - 1, 0, len(self) - 2)
        geod = ellipsoid.get_geod()
        start_azimuth_deg = geod.inv(
            self.lon[segment_index], self.lat[segment_index], self.lon[segment_index + 1], self.lat[segment_index + 1]
        )[0]
        lon, lat, azimuth_deg = geod.fwd(
            self.lon[segment_index],
            self.lat[segment_index],
            start_azimuth_deg,
            query_chainage_m - self.chainage_m[segment_index],
            return_back_azimuth=False,
        )
        if query_offset_m.any():
            lon, lat, _ = geod.fwd(lon, lat, azimuth_deg + 90, query_offset_m.copy())
        return np.atleast_1d(lat), np.atleast_1d(lon), np.atleast_1d(azimuth_deg)
