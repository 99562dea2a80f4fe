"""The lateral displacement of the antenna from the centre line: its mounting, and its lean on canted track."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model import Antenna, Cant
from trackfit_gui.model.pins import RAIL_CENTRE_SPACING_MM

GRAVITY_M_PER_S2 = 9.81
# Without a cant table, cant has this standard deviation up to this radius, and is proportional to curvature above it.
CANT_SIGMA_MM, FULL_CANT_RADIUS_M = 110.0, 1200.0
# The root mean square of an unstated antenna height: most are on a roof at 4 m, and some inside a coach or on a
# trolley.
UNSTATED_HEIGHT_M = 3.0
# The cant of a curve is about this fraction of the equilibrium cant at the speed of its trains.
EQUILIBRIUM_CANT_FRACTION = 0.7


def interpolate_cant(
    cant: Sequence[Cant], sections: Sequence[SectionSpan], alignment_index: IntArray, chainage_m: FloatArray
) -> FloatArray:
    """Return the cant in millimetres at each `chainage_m` of `alignment_index`, or NaN in a section without a table."""
    cant_mm, tables = np.full(len(chainage_m), np.nan), defaultdict(list)
    for row in cant:
        tables[row.section].append((row.chainage_m, row.cant_mm))
    for section in sections:
        if section.name in tables:
            rows = np.flatnonzero(alignment_index == section.alignment_index)
            table = np.array(sorted(tables[section.name]))
            along_m = (chainage_m[rows] - section.start_m) * np.sign(section.end_m - section.start_m)
            is_inside = (along_m >= 0) & (along_m <= abs(section.end_m - section.start_m))
            cant_mm[rows[is_inside]] = np.interp(along_m[is_inside], table[:, 0], table[:, 1], 0, 0)
    return cant_mm


def compute_antenna_offsets(
    antennas: Sequence[Antenna],
    antenna_index: IntArray,
    side: IntArray,
    cant_mm: FloatArray,
    curvature_per_m: FloatArray,
) -> FloatArray:
    """Return the offset to the right of the antenna at each fix, where the vehicle faces toward `side` (1 or -1).

    A vehicle leans into a curve. Its body is a chord between the bogies, so an overhanging antenna has an end throw.
    """
    mounting = np.array(
        [
            (antenna.height_m, antenna.offset_m, (antenna.along_m**2 - antenna.bogie_spacing_m**2 / 4) / 2)
            for antenna in antennas
        ]
    ).reshape(-1, 3)
    if not mounting.any():
        return np.zeros(len(side))
    height_m, offset_m, end_throw_m2 = mounting[antenna_index].T
    lean = np.sign(curvature_per_m) * np.nan_to_num(cant_mm) / RAIL_CENTRE_SPACING_MM
    return side * offset_m + height_m * lean - end_throw_m2 * curvature_per_m


def compute_lean_sigmas(
    height_m: FloatArray, speed_m_per_s: float, cant_mm: FloatArray | None, curvature_per_m: FloatArray
) -> FloatArray:
    """Return the standard deviation of the lean that was not corrected, at each `curvature_per_m` of a section.

    `height_m` contains the antenna height of each fix, or 0 where it is unstated. `cant_mm` is None without a table.
    The cant under an unstated antenna is then limited by the design speed `speed_m_per_s`.
    """
    if not len(height_m):
        return np.zeros(len(curvature_per_m))
    unstated_height_m = UNSTATED_HEIGHT_M * np.mean(height_m == 0)
    if cant_mm is not None:
        return unstated_height_m * cant_mm / RAIL_CENTRE_SPACING_MM
    tilt = np.minimum(np.abs(curvature_per_m) * FULL_CANT_RADIUS_M, 1) * CANT_SIGMA_MM / RAIL_CENTRE_SPACING_MM
    equilibrium_tilt = speed_m_per_s**2 * np.abs(curvature_per_m) / GRAVITY_M_PER_S2
    return height_m.mean() * tilt + unstated_height_m * np.minimum(tilt, EQUILIBRIUM_CANT_FRACTION * equilibrium_tilt)
