"""Vectorized parsing of numbers and angles from columns of cells.

A column is an array of UTF-8 strings. Its cells are grouped by template: the cell text with every digit replaced by 0.
A regular expression is matched once per template, which gives the byte offsets of each field in all cells of the group.
A million cells therefore need only a few matches and array arithmetic, whatever their format.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from trackfit_gui.formats.tables.units import METRES_PER_UNIT
from trackfit_gui.geometry.arrays import FloatArray, IntArray

type Cells = NDArray[np.bytes_]

# Much longer than any name, number or date. The longest cell determines the item size of its column's array.
MAX_CELL_BYTES = 1000
_MAX_VALUE_LENGTH = 60
# The number of decimal digits that a float64 represents exactly.
_MAX_EXACT_DIGIT_COUNT = 15
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")

_SIGN_REGEX = r"(?P<sign>[-+−–±]?)"
_NUMBER_PATTERN = re.compile(
    rf"'?{_SIGN_REGEX}(?=[.,]?0)(?P<integer>0*|0{{1,3}}(?P<thousands>[\s.,'’])000(?:(?P=thousands)000)*)"
    r"(?:(?!(?P=thousands))[.,](?P<fraction>0*))?(?P<exponent>e[-+]?0+)?"
    rf"\s*(?P<unit>(?a:{'|'.join(METRES_PER_UNIT)}))?",
    re.IGNORECASE,
)
_STATION_PATTERN = re.compile(r"(?P<km>0+)\s*\+\s*(?P<m>000)(?:[.,](?P<m_fraction>0+))?")
_ANGLE_PATTERN = re.compile(
    rf"'?(?P<prefix>[NSEWO])?\s*{_SIGN_REGEX}\s*(?P<deg>0+)"
    r"(?:(?:[.,](?P<deg_fraction>0*))?(?P<exponent>e[-+]?0+)?|"
    r"(?:\s*[°º˚d:]\s*|[\s-]+)(?P<min>00?)(?:[.,](?P<min_fraction>0+)|"
    r"(?:\s*['′’\u2018\xb4:]\s*|[\s-]+)(?P<sec>00?)(?:[.,](?P<sec_fraction>0+))?)?)?"
    r"""\s*(?:deg|[°º˚'′’\xb4"″”]{0,2})\s*(?P<suffix>[NSEWO])?""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TemplateMatch:
    """A regular expression match on a template, with the bytes of all cells that share the template."""

    match: re.Match[str]
    characters: NDArray[np.uint8]  # one row per cell

    def __getitem__(self, group: str) -> str:
        return self.match[group] or ""

    def parse_number(self, integer_group: str, fraction_group: str = "", exponent_group: str = "") -> FloatArray:
        """Return each cell's unsigned number from the named capture groups, or 0 if the groups did not match."""
        integer_offsets = self._find_offsets(integer_group, b"0")
        fraction_offsets = self._find_offsets(fraction_group, b"0")
        exponent_offsets = self._find_offsets(exponent_group, b"0eE+-")
        digit_offsets = integer_offsets + fraction_offsets
        if len(digit_offsets) <= _MAX_EXACT_DIGIT_COUNT and not exponent_offsets:
            weights = 10.0 ** np.arange(len(digit_offsets))[::-1]
            return (self.characters[:, digit_offsets] - ord("0")) @ weights / 10.0 ** len(fraction_offsets)
        text = np.insert(self.characters[:, digit_offsets + exponent_offsets], len(integer_offsets), ord("."), axis=1)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(text).view(f"S{text.shape[1]}")[:, 0].astype(float)

    def _find_offsets(self, group: str, allowed_bytes: bytes) -> list[int]:
        """Return the offsets in the cell of the bytes of `group` that are in `allowed_bytes`."""
        if not group or not self[group]:
            return []
        start = len(self.match.string[: self.match.start(group)].encode(errors="surrogateescape"))
        return [offset for offset, byte in enumerate(self[group].encode(), start) if byte in allowed_bytes]


def encode_cells(texts: Sequence[str]) -> Cells:
    """Encode `texts` as a column, without NUL characters and truncated to `MAX_CELL_BYTES`."""
    encoded_texts = "\0".join(texts).encode(errors="replace").split(b"\0")
    if len(encoded_texts) != len(texts):  # `texts` is empty, or an item contains NUL
        return encode_cells([text.replace("\0", "") for text in texts]) if texts else np.empty(0, "S1")
    return np.array(encoded_texts, f"S{min(max(map(len, encoded_texts)), MAX_CELL_BYTES) or 1}")


def decode_cell(cell: bytes) -> str:
    """Decode `cell` and strip the surrounding whitespace."""
    return cell.decode(errors="replace").strip()


def join_columns(first_column: Cells, *other_columns: Cells) -> Cells:
    """Concatenate the columns row by row, separated by spaces."""
    joined_cells = first_column
    for column in other_columns:
        joined_cells = np.strings.add(np.strings.add(joined_cells, b" "), column)
    return joined_cells


def group_cells(cells: Cells) -> Iterator[tuple[bytes, IntArray]]:
    """Yield each distinct value of `cells` with its row indices. Consecutive equal cells are sorted as one item."""
    if not len(cells):
        return
    starts = np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]]))
    if len(starts) == 1:
        yield bytes(cells[0]), np.arange(len(cells))
        return
    distinct_cells, group_indices = np.unique(cells[starts], return_inverse=True)
    group_indices = np.repeat(group_indices, np.diff(starts, append=len(cells)))
    row_indices = np.split(np.argsort(group_indices, kind="stable"), np.cumsum(np.bincount(group_indices))[:-1])
    yield from zip(distinct_cells.tolist(), row_indices, strict=True)


def map_cells(cells: Cells, parse_text: Callable[[str], float]) -> FloatArray:
    """Apply `parse_text` to `cells`, with one call per distinct value."""
    values = np.empty(len(cells))
    for cell, row_indices in group_cells(cells):
        values[row_indices] = parse_text(decode_cell(cell))
    return values


def parse_by_template(
    cells: Cells, patterns: Sequence[re.Pattern[str]], evaluate_match: Callable[[TemplateMatch], FloatArray]
) -> FloatArray:
    """Apply `evaluate_match` to the `cells` whose template matches one of `patterns`. Other cells yield NaN."""
    values = np.full(len(cells), np.nan)
    content = cells.tobytes()
    characters = np.frombuffer(content, np.uint8).reshape(len(cells), cells.itemsize)
    for template, row_indices in group_cells(np.frombuffer(content.translate(_DIGITS_TO_ZERO), cells.dtype)):
        if match := _match_template(template, patterns):
            group_characters = characters if len(row_indices) == len(cells) else characters[row_indices]
            values[row_indices] = evaluate_match(TemplateMatch(match, group_characters))
    values[np.isinf(values)] = np.nan
    return values


def _match_template(template: bytes, patterns: Sequence[re.Pattern[str]]) -> re.Match[str] | None:
    text = template.decode(errors="surrogateescape").rstrip()
    start = len(text) - len(text.lstrip())
    if len(text) - start > _MAX_VALUE_LENGTH:
        return None
    return next(filter(None, (pattern.fullmatch(text, start) for pattern in patterns)), None)


def parse_numbers(cells: Cells, output_unit: str = "m", default_unit: str = "") -> FloatArray:
    """Parse numbers with a decimal point or comma. Invalid cells yield NaN.

    Lengths are converted to `output_unit` from the cell's unit suffix or, if it has none, from `default_unit`.
    """

    def evaluate_match(match: TemplateMatch) -> FloatArray:
        scale = METRES_PER_UNIT[match["unit"].lower() or default_unit or output_unit] / METRES_PER_UNIT[output_unit]
        return _get_sign(match) * scale * match.parse_number("integer", "fraction", "exponent")

    return parse_by_template(cells, [_NUMBER_PATTERN], evaluate_match)


def parse_stations(cells: Cells) -> FloatArray:
    """Parse station notation, such as 12+345.6, to metres. Invalid cells yield NaN."""
    return parse_by_template(
        cells, [_STATION_PATTERN], lambda match: 1000 * match.parse_number("km") + match.parse_number("m", "m_fraction")
    )


def parse_angles(cells: Cells, hemispheres: str) -> FloatArray:
    """Parse decimal or sexagesimal degrees. `hemispheres` is "NS" or "EW"; cells with any other letter yield NaN."""

    def evaluate_match(match: TemplateMatch) -> FloatArray:
        letter = (match["prefix"] + match["suffix"]).upper()
        degrees = match.parse_number("deg", "deg_fraction", "exponent")
        # "O" is ambiguous (east in German, west in French), and a minus sign contradicts "N" or "E".
        if letter not in ("", *hemispheres) or (letter == hemispheres[0] and _get_sign(match) < 0):
            return degrees * np.nan
        if match["min"]:
            minutes, seconds = match.parse_number("min", "min_fraction"), match.parse_number("sec", "sec_fraction")
            degrees = np.where((minutes < 60) & (seconds <= 60), degrees + minutes / 60 + seconds / 3600, np.nan)
        return degrees * (-1 if letter == hemispheres[1] else _get_sign(match))

    return parse_by_template(cells, [_ANGLE_PATTERN], evaluate_match)


def is_numeric(text: str) -> bool:
    """Return whether `text` has the format of a number or an angle."""
    return _is_numeric_template(text.encode(errors="replace").translate(_DIGITS_TO_ZERO)[:MAX_CELL_BYTES])


@lru_cache(maxsize=1024)
def _is_numeric_template(template: bytes) -> bool:
    return _match_template(template, [_NUMBER_PATTERN, _ANGLE_PATTERN]) is not None


def _get_sign(match: TemplateMatch) -> int:
    return -1 if match["sign"] in ("-", "−", "–") else 1
