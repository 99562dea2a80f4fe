"""The error that rounded coordinates leave in a line that runs nearly along a parallel or a meridian.

Rounding error is a sawtooth function of position, so it is the same for every pass unless receiver noise dithers it.
Along most track it has a short period and a zero mean. Where a coordinate is nearly constant, it is a bias.
"""

import numpy as np

from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.network_input import NetworkInput
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.network_axis import NetworkAxis
from trackfit_gui.geometry.rounding import METRES_PER_DEGREE

# A fitted line can follow an error of this wavelength or longer. Below it, the response is a smoothing spline's.
CUTOFF_WAVELENGTH_M = 150.0


def compute_rounding_variances(
    network: NetworkInput, axis: NetworkAxis, grid: Grid, fix_offset_m: FloatArray
) -> FloatArray:
    """Return the variance of the rounding error at each point of `grid`. `fix_offset_m` is measured from `axis`."""
    variance = np.zeros(grid.size)
    step_deg = network.rounding_steps_deg[network.fixes.pass_index].sum() / max(len(fix_offset_m), 1)
    if not step_deg:
        return variance
    lat, lon = axis.plane.to_lat_lon(axis.compute_points(grid.position_m))
    for coordinate_deg, scale in ((lat, 1.0), (np.unwrap(lon, period=360), np.cos(np.radians(lat.mean())))):
        step_m = step_deg * METRES_PER_DEGREE * scale
        # Noise attenuates the sawtooth's first harmonic by its characteristic function. Outliers are clipped.
        dither_variance = max(np.minimum(fix_offset_m**2, step_m**2).mean() - step_m**2 / 12, 0.0)
        attenuation = np.exp(-((2 * np.pi / step_m) ** 2) * dither_variance)
        before_deg, after_deg = (
            np.interp(
                grid.clip_positions(grid.alignment_index, grid.position_m + shift_m), grid.position_m, coordinate_deg
            )
            for shift_m in (-CUTOFF_WAVELENGTH_M / 2, CUTOFF_WAVELENGTH_M / 2)
        )
        period_count = np.abs(after_deg - before_deg) / step_deg
        variance += step_m**2 / 12 * attenuation / (1 + period_count**4)
    return variance
