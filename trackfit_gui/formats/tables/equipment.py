"""The conventions of particular receivers and programs, which their column headers do not state."""

import re

from trackfit_gui.formats.tables.headers import classify_header

# A pattern for the start of the header row, and the role that replaces a detected role.
_ROLE_OVERRIDES = (
    (r"INDEX,TAG,DATE,TIME,LATITUDE N/S,", "date", "time_ymd"),  # Columbus loggers write YYMMDD
    (r"# Fix,Provider,", "height", "height_ellipsoid"),  # Android's GnssLogger writes `Location.getAltitude()`
)
_WAYPOINT_PATTERN = re.compile(r"Program:\s+(?:Inertial Explorer|GrafNav)")
_FEET_PATTERN = re.compile(r"\b(?:ft|ftus|usft|foot|feet)\b", re.IGNORECASE)


def refine_roles(headers: list[str], roles: dict[str, int]) -> dict[str, int]:
    """Return `roles` with the conventions of the equipment that `headers` identify."""
    roles = dict(roles)
    for pattern, detected_role, role in _ROLE_OVERRIDES:
        if detected_role in roles and role not in roles and re.match(pattern, ",".join(headers)):
            roles[role] = roles.pop(detected_role)
    # A status column in addition to the solution type, as in NovAtel exports, can also mark a fix as invalid.
    for column, match in enumerate(map(classify_header, headers)):
        if match and match.role == "quality" and column != roles["quality"]:
            roles.setdefault("valid", column)
    return roles


def is_waypoint_export(text: str) -> bool:
    """Return whether `text` has the title of an export from NovAtel's Waypoint programs."""
    return bool(_WAYPOINT_PATTERN.search(text))


def parse_crs_units(crs_name: str) -> tuple[str, str]:
    """Return the horizontal and vertical units in `crs_name`, such as Emlid's "CS name": "ft", or "" if unstated."""
    parts = crs_name.split(" + ")
    horizontal_unit, vertical_unit = ("ft" if _FEET_PATTERN.search(part) else "" for part in (parts[0], parts[-1]))
    return horizontal_unit, vertical_unit
