"""Parsing of the table columns that state the quality of a fix, or that mark it as invalid."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackfit_gui.formats.readers.contents import FixArrays
from trackfit_gui.formats.readers.quality import (
    NETWORK_PROVIDERS,
    NO_FIX,
    QUALITY_BY_GGA_CODE,
    QUALITY_BY_RTKLIB_CODE,
    QUALITY_BY_WAYPOINT_CODE,
    parse_quality,
)
from trackfit_gui.formats.tables.cells import map_cells
from trackfit_gui.formats.tables.equipment import is_waypoint_export
from trackfit_gui.formats.tables.headers import split_words
from trackfit_gui.formats.tables.layout import Layout
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.model import FixQuality

_FALSE_VALUES = ("0", "0.0", "false", "f", "no", "n", "nein", "non")
# An exporter that has no quality information fills the column with one of these.
_PLACEHOLDER_PATTERN = re.compile(r"0(?:[.,]0*)?|none", re.IGNORECASE)
_FUSED_PROVIDERS = ("flp", "fused")
# A column of placeholders is ignored only if the positions vary within this many leading fixes.
_SAMPLE_FIX_COUNT = 1000


@dataclass
class QualityParser:
    """A parser for the roles `quality`, `valid` and `provider`."""

    layout: Layout
    has_only_placeholders: bool = True  # in the `quality` column

    @cached_property
    def quality_by_code(self) -> dict[int, int]:
        """The meaning of the numeric codes in the `quality` column, which depends on its header."""
        name = "".join(split_words(self.layout.get_header("quality")))
        if name == "q":
            is_waypoint = self.layout.table.separator and is_waypoint_export(self.layout.source.head_text)
            return {**(QUALITY_BY_WAYPOINT_CODE if is_waypoint else QUALITY_BY_RTKLIB_CODE)}
        if "qualit" in name or not name:
            return QUALITY_BY_GGA_CODE
        # The other codes are manufacturer-specific: 4 can mean either RTK or dead reckoning.
        return {0: NO_FIX} if name.endswith(("fixtype", "fixmode")) else {}

    def parse_batch(self, batch: RowBatch) -> FixArrays:
        """Return the arrays that `finalize_qualities` combines, for the roles that the table has."""
        parsers = {"quality": self._parse_quality, "valid": self._parse_validity, "provider": _classify_provider}
        return {
            role: map_cells(self.layout.get_cells(batch, role), parse_text).astype(np.uint8)
            for role, parse_text in parsers.items()
            if role in self.layout.roles
        }

    def _parse_quality(self, text: str) -> int:
        self.has_only_placeholders &= not text or bool(_PLACEHOLDER_PATTERN.fullmatch(text))
        match = re.fullmatch(r"([0-9])(?:[.,]0*)?", text)
        return self.quality_by_code.get(int(match[1]), FixQuality.UNKNOWN) if match else parse_quality(text)

    def _parse_validity(self, text: str) -> int:
        header = self.layout.get_header("valid").lower()
        is_boolean = not header or any(word in header for word in ("valid", "gültig", "有效", "有効"))
        if is_boolean and text.lower() == "fixed":  # MTK loggers use it for any valid fix
            return FixQuality.UNKNOWN
        return NO_FIX if is_boolean and text.lower() in _FALSE_VALUES else parse_quality(text)

    def finalize_qualities(self, fixes: FixArrays) -> None:
        """Replace the arrays from `parse_batch` in `fixes` with "quality"."""
        quality = fixes.get("quality", np.zeros(len(fixes["lat"]), np.uint8))
        if (
            self.has_only_placeholders
            and (quality == NO_FIX).all()
            and len(np.unique(fixes["lat"][:_SAMPLE_FIX_COUNT])) > 1
        ):
            header = self.layout.get_header("quality")
            message = f"Column {header!r} was ignored: it marks every fix as invalid, but the positions vary."
            self.layout.source.add_warning(message)
            quality = np.zeros_like(quality)
        if (validity := fixes.pop("valid", None)) is not None:
            # Receivers mark dead reckoning as an invalid satellite fix.
            is_invalid = (validity == NO_FIX) & (quality != FixQuality.DEAD_RECKONING)
            quality = np.where(is_invalid | (quality == FixQuality.UNKNOWN), validity, quality)
        if (provider_ranks := fixes.pop("provider", None)) is not None:
            # Fused positions repeat the receiver's, so they are used only if the log has no others.
            quality = np.where(provider_ranks > min(provider_ranks.min(), 1), NO_FIX, quality).astype(np.uint8)
        fixes["quality"] = quality


def _classify_provider(name: str) -> int:
    """Return 0 for a satellite receiver, 1 for a fused position and 2 for a network position."""
    return 2 if name.lower() in NETWORK_PROVIDERS else int(name.lower() in _FUSED_PROVIDERS)
