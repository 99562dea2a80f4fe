"""The position of a switch's toe, where a diverging line is still tangent to its parent."""

import math

import numpy as np

from trackfit_gui.fitting.topology.curves import Curve
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.easing import compute_smoothstep
from trackfit_gui.geometry.sphere import compute_norm

# A turnout is fitted up to this separation. Beyond it, the track's shape is no longer that of the turnout.
MAX_SEPARATION_M = 6.0
# A turnout is sought where the separation first grows by `MIN_RISE_M` within `RISE_LENGTH_M`, which drift does not.
MIN_RISE_M, RISE_LENGTH_M = 2.8, 150.0
# The lengths before and after that point that are fitted, and the limit of the search past the detected divergence.
WINDOW_M, TRAILING_WINDOW_M, MAX_SEARCH_M = 300.0, 100.0, 1000.0
# The resolution of the toe, and the lengths of the curved part that are tried.
TOE_STEP_M, TURNOUT_LENGTHS_M = 5.0, np.geomspace(25, 250, 18)
# The correlation length of the separation's error, between that of the lines' noise and that of the drift.
ERROR_LENGTH_M = 40.0
# A pin within these distances of the estimated toe, along and across the track, marks that switch.
PIN_ALONG_M, PIN_ACROSS_M = 45.0, 3.0


def locate_toe(
    points: FloatArray, spacing_m: float, divergence_index: int, parent: Curve, pin_points: FloatArray
) -> tuple[float, float]:
    """Fit the shape of a turnout to the separation of a line from `parent`, and return its toe.

    Args:
        points: The vertices of the line, `spacing_m` apart. It starts on `parent`.
        spacing_m: The distance between two of `points`.
        divergence_index: The first vertex that was detected to be off `parent`.
        parent: The track that the line leaves.
        pin_points: The surveyed pins that may mark a switch.

    Returns:
        The toe's distance along `points`, and its chainage on `parent`, in metres.
    """
    window, lag = round(WINDOW_M / spacing_m), round(RISE_LENGTH_M / spacing_m)
    first = max(divergence_index - 2 * window, 0)
    chainage_m, offset_m = parent.project_points(points[first : divergence_index + round(MAX_SEARCH_M / spacing_m)])
    earlier_m = offset_m[np.maximum(np.arange(len(offset_m)) - lag, 0)]
    rise_m = np.abs(offset_m - earlier_m)
    rise_m[: divergence_index - first] = 0  # up to there, the line's drift explains it
    risen = int(np.argmax(rise_m >= min(MIN_RISE_M, 0.9 * rise_m.max())))
    is_near = np.abs(offset_m[risen:] - earlier_m[risen]) < MAX_SEPARATION_M
    trailing_count = np.append(is_near[: round(TRAILING_WINDOW_M / spacing_m)], False).argmin()
    rows = slice(max(risen - window, 0), max(risen + trailing_count + 1, 2))
    first, chainage_m, offset_m = first + rows.start, chainage_m[rows], offset_m[rows]
    along_m = np.linspace(0, spacing_m * (len(offset_m) - 1), len(offset_m))
    risen_m = spacing_m * (risen - rows.start)
    toe_m = _fit_toe(along_m, offset_m, np.arange(0, max(risen_m, TOE_STEP_M), TOE_STEP_M))
    toe_chainage_m = float(np.interp(toe_m, along_m, chainage_m))

    # The toe of a long turnout is less certain.
    limit_m = max(PIN_ALONG_M, 0.75 * (risen_m - toe_m))
    nearby = pin_points[compute_norm(pin_points - parent.interpolate_points(toe_chainage_m))[:, 0] < limit_m]
    if len(nearby):
        pin_chainage_m, pin_offset_m = parent.project_points(nearby)
        costs = ((pin_chainage_m - toe_chainage_m) / limit_m) ** 2 + (pin_offset_m / PIN_ACROSS_M) ** 2
        if abs(pin_offset_m[costs.argmin()]) < PIN_ACROSS_M:
            shift_m = float(pin_chainage_m[costs.argmin()]) - toe_chainage_m
            toe_m += shift_m * np.sign(chainage_m[-1] - chainage_m[0])
            toe_chainage_m += shift_m
    return first * spacing_m + toe_m, min(max(toe_chainage_m, 0.0), parent.length_m)


def _fit_toe(along_m: FloatArray, offset_m: FloatArray, toes_m: FloatArray) -> float:
    """Return the one of `toes_m` from which a turnout best explains the separations `offset_m` at `along_m`.

    A turnout is a reverse curve to a parallel track, or an arc and then a straight.
    """
    position = np.maximum(along_m - toes_m[:, None], 0) / TURNOUT_LENGTHS_M[:, None, None]
    shapes = np.concatenate(
        [compute_smoothstep(position), np.minimum(position, 1) * np.maximum(position, 2 * position - 1)]
    )
    # The receivers' drift is whitened first, since it would pull the toe toward its own trend.
    correlation = math.exp(-along_m[1] / ERROR_LENGTH_M)
    shapes, observed_m = (item[..., 1:] - correlation * item[..., :-1] for item in (shapes, offset_m))
    shapes -= shapes.mean(axis=-1, keepdims=True)
    scores = np.abs(shapes @ observed_m) / (compute_norm(shapes)[..., 0] + 1e-9)
    return float(toes_m[scores.max(axis=0).argmax()])
