"""The mapping from receivers' fix quality codes and labels to `FixQuality`."""

import re

from trackfit_gui.formats.tables.headers import strip_accents
from trackfit_gui.model import FixQuality

NO_FIX = 255  # the quality value of an invalid fix

# Field 6 of the NMEA GGA sentence. 7 is manual input and 8 is simulation; some manufacturers use 9 for SBAS.
QUALITY_BY_GGA_CODE = {
    0: NO_FIX,
    1: FixQuality.SINGLE,
    2: FixQuality.DIFFERENTIAL,
    3: FixQuality.SINGLE,
    4: FixQuality.RTK_FIXED,
    5: FixQuality.RTK_FLOAT,
    6: FixQuality.DEAD_RECKONING,
    7: NO_FIX,
    8: NO_FIX,
    9: FixQuality.DIFFERENTIAL,
}
# The Q column of RTKLIB. 6 is PPP, whose accuracy is similar to that of a float solution.
QUALITY_BY_RTKLIB_CODE = {
    0: NO_FIX,
    1: FixQuality.RTK_FIXED,
    2: FixQuality.RTK_FLOAT,
    3: FixQuality.DIFFERENTIAL,
    4: FixQuality.DIFFERENTIAL,
    5: FixQuality.SINGLE,
    6: FixQuality.RTK_FLOAT,
    7: FixQuality.DEAD_RECKONING,
}
# The Q column of Inertial Explorer and GrafNav.
QUALITY_BY_WAYPOINT_CODE = {
    1: FixQuality.RTK_FIXED,
    **dict.fromkeys((2, 3, 4), FixQuality.RTK_FLOAT),
    **dict.fromkeys((5, 6), FixQuality.DIFFERENTIAL),
}
# Android's names for a position from cell towers or Wi-Fi, whose error can be hundreds of metres.
NETWORK_PROVIDERS = ("network", "nlp", "cell", "wifi")
# In order of precedence. The patterns cover NovAtel position types, GPX `fix` values and the names in `FixQuality`.
_LABEL_PATTERNS = (
    (
        r"^none$|^no.?(gps.?)?(fix|sol|pos)|fix.not.av|not.?valid|invalid|void|^v$|^manual|simulat|^fixedpos$"
        r"|insufficient|no.converg|cold.start|singularity|kein.fix|ungultig|未定位|无效|無効|未測位",
        NO_FIX,
    ),
    (r"propagated|dead.?reck|estimated|^dr$|^ins$", FixQuality.DEAD_RECKONING),
    (r"float|ppp", FixQuality.RTK_FLOAT),
    (r"(narrow|wide|l1).?int|rtk|^fixed$", FixQuality.RTK_FIXED),
    (r"diff|dgps|dgnss|sbas|waas|egnos", FixQuality.DIFFERENTIAL),
    (r"single|autonomous|stand.?alone|psrsp|^[23]d|^[ps]ps$|^gps", FixQuality.SINGLE),
)


def parse_quality(label: str) -> int:
    """Return the `FixQuality` or `NO_FIX` that `label` denotes, or `FixQuality.UNKNOWN` if no pattern matches."""
    label = strip_accents(label[:40]).lower()
    return next((quality for pattern, quality in _LABEL_PATTERNS if re.search(pattern, label)), FixQuality.UNKNOWN)
