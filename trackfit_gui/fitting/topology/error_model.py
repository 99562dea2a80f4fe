"""The priors of topology inference: receiver errors, track spacing, and the penalties for complexity, in nats."""

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray

# The centre lines of parallel tracks are at least this far apart, on a tramway too.
MIN_TRACK_SPACING_M = 3.0
# Lines that are closer than this are one track, once their errors are removed.
MIN_CLEARANCE_M = 0.85 * MIN_TRACK_SPACING_M
# The usual distance between neighbouring tracks.
NOMINAL_TRACK_SPACING_M = 4.0
# The costs of each end of a turnout and of a parallel track, if drift can imitate them, and of a fault in one pass.
SWITCH_PENALTY, PARALLEL_TRACK_PENALTY, FAULT_PENALTY = 5.5, 4.5, 5.0
# After a fault, a receiver's offset may have changed by this much on each axis.
JUMP_SIGMA_M = 5.0
# The weight of a prior variance, as a number of observations.
PRIOR_SAMPLE_COUNT = 5
# Passes of one track differ by at least this much, from the vehicle's sway and from the sampling of curves.
MIN_DRIFT_SIGMA_M = 0.1
# A receiver's error changes at most this many times as much in 250 m as in 50 m.
MAX_LAG_RATIO = 3.5
# The constant offset of a steady receiver and of a phone, and the short-term errors that identify each.
# Real logs that are flagged RTK-fixed differ by 2 m.
MIN_OFFSET_SIGMA_M, MAX_OFFSET_SIGMA_M = 0.7, 2.4
STEADY_DRIFT_SIGMA_M, PHONE_DRIFT_SIGMA_M = 0.18, 0.41


def estimate_offset_sigma(drift_sigma_m: FloatArray | float) -> FloatArray:
    """Return the prior standard deviation of a pass's constant offset, given that of its error within some 100 m."""
    drifts_m, offsets_m = (STEADY_DRIFT_SIGMA_M, PHONE_DRIFT_SIGMA_M), (MIN_OFFSET_SIGMA_M, MAX_OFFSET_SIGMA_M)
    return np.maximum(np.interp(drift_sigma_m, drifts_m, offsets_m), 2 * drift_sigma_m)
