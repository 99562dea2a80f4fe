"""ALLopt, MPMopt and DCopt on one section."""

from collections.abc import Callable

import numpy as np

from trackfit_gui.fitting.ckpcs.allopt import fit_allopt
from trackfit_gui.fitting.ckpcs.cloud import Cloud, IterationCallback, Polyline
from trackfit_gui.fitting.ckpcs.dcopt import fit_dcopt
from trackfit_gui.fitting.ckpcs.mpmopt import fit_mpmopt
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.section_line import SectionLine
from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Line, Method, Settings, StopReason

POLYLINE_METHODS: dict[Method, Callable[[Cloud, Settings, IterationCallback], Polyline]] = {
    Method.MPMOPT: fit_mpmopt,
    Method.DCOPT: fit_dcopt,
    Method.ALLOPT: fit_allopt,
}
SAMPLE_SPACING_M = 25.0  # of the points added on the segments to store heights and sigma
# Far from the origin of a plane, a straight line deviates from the geodesic. Segments are subdivided to this limit.
MAX_GEODESIC_SAGITTA_M = 0.1


def fit_polyline(
    linearisation: Linearisation,
    cloud: Cloud,
    end_position_m: FloatArray,
    settings: Settings,
    on_iteration: IterationCallback,
    *,
    add_samples: bool,
) -> SectionLine:
    """Fit `cloud`, whose ends are at `end_position_m`. The sigma is that of the method, without the adjustment's."""
    plane = linearisation.axis.plane
    if len(cloud.xy):
        result = POLYLINE_METHODS[settings.method](cloud, settings, on_iteration)
    else:  # two switches can be closer together than the fixes are
        ends_xy = np.array([cloud.start_xy, cloud.end_xy])
        result = Polyline(xy=ends_xy, sigma_m=np.zeros(2), setting_error_m=0.0, stop=StopReason.TOO_FEW_FIXES)
    is_distinct = np.diff(polyline.compute_planar_chainage(result.xy), prepend=-1) > 0
    xy = result.xy[is_distinct]
    part_count = np.sqrt(plane.estimate_geodesic_sagitta(xy) / MAX_GEODESIC_SAGITTA_M).astype(int) + 1
    x, y, sigma_m = (
        polyline.subdivide_intervals(values, part_count) for values in (*xy.T, result.sigma_m[is_distinct])
    )
    xy = np.column_stack([x, y])
    if add_samples:
        lat, lon = plane.to_lat_lon(xy)
        corners = Line(lat=lat, lon=lon)
        sample_count = np.ceil(np.diff(corners.chainage_m) / SAMPLE_SPACING_M).astype(int)
        chainage_m = polyline.subdivide_intervals(corners.chainage_m, sample_count)
        lat, lon, _ = corners.interpolate_positions(chainage_m)
        xy, sigma_m = plane.to_xy(lat=lat, lon=lon), np.interp(chainage_m, corners.chainage_m, sigma_m)
    chainage_m = polyline.compute_planar_chainage(xy)
    position_m = np.interp(chainage_m, chainage_m[[0, -1]], end_position_m)
    return SectionLine(
        xy=xy,
        position_m=position_m,
        sigma_m=sigma_m,
        curvature_per_m=np.interp(position_m, linearisation.grid.position_m, linearisation.axis_curvature_per_m),
        stop=result.stop,
        setting_error_m=result.setting_error_m,
    )
