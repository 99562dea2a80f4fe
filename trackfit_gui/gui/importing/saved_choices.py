"""Persists import choices by column layout, and the recently used coordinate systems."""

import hashlib
import json
from typing import Any

from trackfit_gui.formats.ambiguity import Ambiguous, ImportOptions
from trackfit_gui.formats.tables.cells import is_numeric
from trackfit_gui.formats.tables.coordinates import find_first_point
from trackfit_gui.gui.preferences import Preferences

_CHOICES_KEY, _RECENT_CRS_KEY = "import_choices", "recent_crs"
# A surveyor typically uses only a few coordinate systems.
MAX_RECENT_CRS_COUNT = 5


def save_choice(ambiguity: Ambiguous, choice: ImportOptions | None) -> None:
    """Store `choice` for the column layout of `ambiguity`. None deletes the stored choice."""
    entry = choice and [choice.crs, choice.columns, find_first_point(ambiguity.preview, choice.columns)]
    Preferences().set_value(_CHOICES_KEY, json.dumps(_read_entries() | {_hash_layout(ambiguity): entry}))


def load_choice(ambiguity: Ambiguous) -> ImportOptions | None:
    """Return the stored choice for the column layout of `ambiguity`, or None if there is no applicable one."""
    try:
        crs, columns, (saved_y, saved_x) = _read_entries()[_hash_layout(ambiguity)]
        choice = ImportOptions.from_arguments(crs, columns)
        y, x = find_first_point(ambiguity.preview, choice.columns)
        # The choice does not apply to a file that has the same layout with its coordinate columns swapped.
        distance, swapped_distance = abs(y - saved_y) + abs(x - saved_x), abs(y - saved_x) + abs(x - saved_y)
        return choice if distance < swapped_distance + 1e-9 else None
    except KeyError, ValueError, TypeError:
        return None


def clear_saved_choices() -> None:
    Preferences().set_value(_CHOICES_KEY, "{}")


def get_recent_crs_codes() -> list[str]:
    return Preferences().get_text(_RECENT_CRS_KEY).split()


def add_recent_crs(crs: str | None) -> None:
    """Move `crs` to the front of the recent list, if it is an EPSG code."""
    if crs and crs.startswith("EPSG:"):
        unique_codes = list(dict.fromkeys([crs, *get_recent_crs_codes()]))
        Preferences().set_value(_RECENT_CRS_KEY, " ".join(unique_codes[:MAX_RECENT_CRS_COUNT]))


def _read_entries() -> dict[str, Any]:
    try:
        return dict(json.loads(Preferences().get_text(_CHOICES_KEY)))
    except ValueError, TypeError:
        return {}


def _hash_layout(ambiguity: Ambiguous) -> str:
    """Hash the file kind and the header row or, without a header, the pattern of numeric columns.

    A file without columns, such as a drawing or an image, has no layout, so its directory and suffix are hashed.
    """
    preview, path = ambiguity.preview, ambiguity.path
    columns = [header.casefold() for header in preview.headers] or [str(is_numeric(cell)) for cell in preview.rows[0]]
    if not preview.columns:
        columns = [str(path.resolve().parent), path.suffix.lower()]
    return hashlib.sha256(repr((ambiguity.for_pins, columns)).encode()).hexdigest()[:20]
