"""The user's constraints on the elements of a CS fit, and the result of applying each."""

import math
from dataclasses import dataclass
from enum import StrEnum

from trackfit_gui.model.errors import TrackFitError


class ConstraintKind(StrEnum):
    """The condition or edit for the element at a chainage. Each comment gives the meaning of `value_m`."""

    RADIUS = "radius"  # an arc of exactly this radius, positive to the right
    TRANSITION_LENGTH = "transition length"  # the nearest transition has exactly this length
    STRAIGHT = "straight"
    MERGE = "merge"  # joins a straight or an arc with the next one, or the two sides of a transition
    SPLIT = "split"  # divides a straight or an arc with a transition, or a transition with an arc
    INSERT = "insert"  # inserts an arc with two transitions, over about this length if one is given
    DELETE = "delete"
    MIN_LENGTH = "minimum length"  # of every element of the section; the chainage is ignored
    POINT = "point"  # the line passes through `lat`, `lon`
    DESIGN = "design"  # over this length, `levels` replace the selected straights and arcs, and are then fitted
    GRADIENT = "gradient"  # the profile there has a constant gradient of exactly `gradient`
    VERTICAL_RADIUS = "vertical radius"  # the nearest vertical curve has exactly this radius; the sign is ignored
    CONSTANT_GRADIENT = "constant gradient"  # removes the vertical curve there, and all within this length if given
    VERTICAL_MERGE = "vertical merge"
    VERTICAL_SPLIT = "vertical split"
    VERTICAL_DELETE = "vertical delete"
    HEIGHT = "height"  # the profile passes through this height, on the datum of the map
    VERTICAL_DESIGN = "vertical design"  # like `DESIGN`, for the constant gradients

    @property
    def is_vertical(self) -> bool:
        """Whether the constraint applies to the vertical alignment."""
        return self.startswith("vertical") or self.endswith("gradient") or self is ConstraintKind.HEIGHT

    @property
    def is_design(self) -> bool:
        return self in (ConstraintKind.DESIGN, ConstraintKind.VERTICAL_DESIGN)


_RADIUS_KINDS = {ConstraintKind.RADIUS, ConstraintKind.VERTICAL_RADIUS}
_KINDS_WITH_VALUE = {*_RADIUS_KINDS, ConstraintKind.TRANSITION_LENGTH, ConstraintKind.MIN_LENGTH, ConstraintKind.HEIGHT}
MIN_RADIUS_M = 5.0
MAX_GRADIENT = 0.5  # above that of the steepest rack railway; a larger value is probably in per mille
MAX_HEIGHT_M = 10_000.0


@dataclass(frozen=True, kw_only=True)
class Constraint:
    """A condition on the element at `chainage_m` of `section`. Constraints apply in the order given."""

    section: str
    chainage_m: float = 0.0
    kind: ConstraintKind = ConstraintKind.RADIUS
    value_m: float | None = None
    lat: float | None = None
    lon: float | None = None
    gradient: float | None = None  # rise over run, toward increasing chainage
    # The start chainage, end chainage, and curvature (1/m) or gradient of each constant element of a design.
    levels: tuple[tuple[float, float, float], ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in ConstraintKind:
            raise TrackFitError(
                f"The kind of a constraint must be one of {', '.join(ConstraintKind)}, got {self.kind!r}"
            )
        object.__setattr__(self, "kind", ConstraintKind(self.kind))
        if error_message := self._get_validation_error():
            raise TrackFitError(f"{self.label}: {error_message}")

    def _get_validation_error(self) -> str:
        """Return why the fields are invalid for `kind`, or "" if they are valid."""
        kind, value_m = self.kind, self.value_m
        if not 0 <= self.chainage_m < math.inf:
            return "chainage_m must be finite and non-negative"
        if kind is ConstraintKind.POINT and (
            self.lat is None or self.lon is None or not (abs(self.lat) <= 90 and abs(self.lon) <= 360)
        ):
            return f"a valid lat and lon are required, got {self.lat} and {self.lon}"
        if kind is ConstraintKind.GRADIENT and (self.gradient is None or not abs(self.gradient) <= MAX_GRADIENT):
            return f"a gradient is required, as rise over run within ±{MAX_GRADIENT:g}, got {self.gradient}"
        if not all(
            start_m <= end_m and math.isfinite(end_m - start_m + value) for start_m, end_m, value in self.levels
        ):
            return "each of levels must have a finite start, end and value, and must not end before it starts"
        if value_m is None:
            return "a value in metres is required" if kind in _KINDS_WITH_VALUE or kind.is_design else ""
        if kind in _RADIUS_KINDS:
            is_valid = MIN_RADIUS_M <= abs(value_m) < math.inf
            return "" if is_valid else f"the radius must be finite and at least {MIN_RADIUS_M:g} m"
        if kind is ConstraintKind.HEIGHT:
            return "" if abs(value_m) <= MAX_HEIGHT_M else f"the height must be within ±{MAX_HEIGHT_M:,g} m"
        return "" if 0 < value_m < math.inf else "the length must be finite and above 0 m"

    @property
    def interval_length_m(self) -> float:
        """The length from `chainage_m` over which the constraint applies; 0 if it applies to one element."""
        has_interval = self.kind.is_design or self.kind is ConstraintKind.CONSTANT_GRADIENT
        return (self.value_m or 0.0) if has_interval else 0.0

    @property
    def label(self) -> str:
        """The text that names the constraint in messages."""
        value_text = "" if self.value_m is None or self.kind.is_design else f" {self.value_m:.7g} m"
        value_text += "" if self.gradient is None else f" {1000 * self.gradient:g} ‰"
        chainage_text = "" if self.kind is ConstraintKind.MIN_LENGTH else f" at {self.chainage_m:.0f} m"
        return f"Constraint '{self.kind}{value_text}'{chainage_text} of section {self.section}"


@dataclass(frozen=True, kw_only=True)
class ConstraintResult:
    constraint: Constraint
    conflict: str = ""  # the reason why `constraint` is not satisfied; empty if it is satisfied

    @property
    def message(self) -> str:
        """The text that reports the conflict, or "" if there is none."""
        return self.conflict and f"{self.constraint.label} is not applied: {self.conflict}"
