"""The results of a fit other than the vertices: elements, residuals, statistics and failures."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model.line import Line
from trackfit_gui.model.settings import Method


class StopReason(StrEnum):
    """The reason why a fitting method terminated. The value is shown to the user."""

    SETTING_ERROR_REACHED = "reached the setting error"
    NOISE_FLOOR = "the setting error is below the noise in the fixes, so more vertices would only follow the noise"
    NO_IMPROVEMENT = "a new vertex lowered AD by less than 1%"
    TOO_FEW_FIXES = "there are too few fixes for more vertices"
    CONVERGED = "converged"
    ITERATION_LIMIT = "an iteration limit was reached before the solution converged"


class FixStatus(IntEnum):
    """Whether a fix was used in the fit, or the reason why it was rejected."""

    USED = 0
    MANUALLY_EXCLUDED = 1
    OUTSIDE_SECTIONS = 2
    HALT = 3
    OUTLIER = 4
    OTHER_TRACK = 5
    DUPLICATE = 6  # another pass contains the same fix
    INTERPOLATED = 7  # computed by software through an outage
    NOT_ON_BOARD = 8  # recorded before boarding or after alighting
    SUPERSEDED = 9  # recorded before the track was moved

    @property
    def label(self) -> str:
        """The text for reports and JSON output."""
        return _FIX_STATUS_LABELS[self]


_FIX_STATUS_LABELS = {
    FixStatus.USED: "used",
    FixStatus.MANUALLY_EXCLUDED: "excluded by hand",
    FixStatus.OUTSIDE_SECTIONS: "outside the sections",
    FixStatus.HALT: "halt",
    FixStatus.OUTLIER: "outlier",
    FixStatus.OTHER_TRACK: "other track",
    FixStatus.DUPLICATE: "duplicate",
    FixStatus.INTERPOLATED: "interpolated",
    FixStatus.NOT_ON_BOARD: "not on board",
    FixStatus.SUPERSEDED: "superseded",
}


class ElementKind(StrEnum):
    STRAIGHT = "straight"
    CLOTHOID = "clothoid"
    ARC = "arc"


@dataclass(frozen=True, kw_only=True)
class Element:
    """A horizontal alignment element. Its curvature, positive to the right, is linear in chainage."""

    start_m: float
    length_m: float
    start_curvature_per_m: float
    end_curvature_per_m: float
    radius_sigma_m: float | None = None  # the standard deviation of an arc's radius
    length_sigma_m: float | None = None  # the standard deviation of the full length, which may span several sections

    @property
    def kind(self) -> ElementKind:
        if self.start_curvature_per_m != self.end_curvature_per_m:
            return ElementKind.CLOTHOID
        return ElementKind.ARC if self.start_curvature_per_m else ElementKind.STRAIGHT

    @property
    def radius_m(self) -> float | None:
        """The radius of an arc, positive for a right-hand curve. None for the other kinds."""
        return 1 / self.start_curvature_per_m if self.kind is ElementKind.ARC else None


class VerticalElementKind(StrEnum):
    GRADIENT = "gradient"
    PARABOLA = "parabola"


@dataclass(frozen=True, kw_only=True)
class VerticalElement:
    """A vertical alignment element. Its gradient, rise over run, is linear in chainage."""

    start_m: float
    length_m: float
    start_height_m: float
    start_gradient: float
    end_gradient: float
    gradient_sigma: float | None = None  # the standard deviation of the gradient

    @property
    def kind(self) -> VerticalElementKind:
        is_constant = self.start_gradient == self.end_gradient
        return VerticalElementKind.GRADIENT if is_constant else VerticalElementKind.PARABOLA

    @property
    def radius_m(self) -> float | None:
        """The radius of a parabola, positive in a sag. None for a constant gradient."""
        gradient_change = self.end_gradient - self.start_gradient
        return self.length_m / gradient_change if gradient_change else None

    @property
    def end_height_m(self) -> float:
        return self.start_height_m + self.length_m * (self.start_gradient + self.end_gradient) / 2


@dataclass(frozen=True, kw_only=True)
class ChainageInterval:
    """An interval of a section's chainage."""

    start_m: float
    end_m: float


@dataclass(frozen=True, kw_only=True)
class PassFit:
    """The residual statistics of one pass relative to a section's fitted line."""

    name: str
    used: int  # the number of used fixes
    offset_m: float  # the mean offset of the uncorrected fixes
    scatter_m: float  # the cross-track standard deviation, after correction for receiver bias and drift
    east_m: float = 0.0  # `east_m` and `north_m` are the receiver bias that was subtracted
    north_m: float = 0.0
    height_offset_m: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class FixMatches:
    """The fixes that were matched to a section, with their uncorrected positions relative to the fitted line."""

    pass_index: IntArray  # index into `Survey.passes`
    fix_index: IntArray  # index into that pass
    chainage_m: FloatArray
    offset_m: FloatArray
    status: IntArray  # `FixStatus` values
    corrected_offset_m: FloatArray | None = None  # after correction for receiver errors; None if uncorrected

    @property
    def residual_m(self) -> FloatArray:
        """`corrected_offset_m`, or `offset_m` if no correction was applied."""
        return self.offset_m if self.corrected_offset_m is None else self.corrected_offset_m


@dataclass(frozen=True, kw_only=True, eq=False)
class SectionFit:
    """The result of fitting one section."""

    method: Method
    line: Line  # before compaction: the method's vertices or, for CS, a dense sampling of the curve
    ad_m: float  # the mean distance from the used fixes, after any correction, to `line`
    largest_m: float  # the maximum distance from a used fix to `line`
    seconds: float  # the run time of the method
    stop: StopReason
    setting_error_m: float | None
    matches: FixMatches
    passes: tuple[PassFit, ...]
    gaps: tuple[ChainageInterval, ...] = ()  # the intervals with no usable fixes
    elements: tuple[Element, ...] = ()  # CS only; they cover the whole section
    vertical_elements: tuple[VerticalElement, ...] = ()  # in chainage order; empty if no profile was fitted
    freeform: tuple[ChainageInterval, ...] = ()  # the irregular intervals, which are approximated by short clothoids
    constraint_cost: float = 0.0  # the chi-squared increase due to the horizontal constraints
    vertical_constraint_cost: float = 0.0  # the chi-squared increase due to the vertical constraints


class PinStatus(StrEnum):
    """The role of a surveyed pin in the adjustment."""

    USED = "used"
    REJECTED = "rejected"  # it failed the blunder test
    CHECK_POINT = "check point"


@dataclass(frozen=True, kw_only=True)
class Misclosure:
    """The misclosure, residual and blunder test of a surveyed pin. All distances are unsigned and cross-track.

    The fields from `residual_m` to `min_detectable_m` are None if the fit ran no adjustment.
    """

    pin: str
    distance_m: float  # the distance to the track position estimated from the uncorrected passes
    status: PinStatus = PinStatus.USED
    residual_m: float | None = None  # the distance to the adjusted line
    redundancy: float | None = None  # the redundancy number: the fraction of a pin error that appears in `residual_m`
    prediction_error_m: float | None = None  # the leave-one-out residual, from the line adjusted without this pin
    prediction_sigma_m: float | None = None  # the standard deviation of `prediction_error_m`
    min_detectable_m: float | None = None  # the minimal detectable bias, at a test power of 80%
    has_failed: bool = False

    @property
    def test_statistic(self) -> float | None:
        """`prediction_error_m` in units of its standard deviation."""
        if self.prediction_error_m is None or not self.prediction_sigma_m:
            return None
        return self.prediction_error_m / self.prediction_sigma_m

    @property
    def test_outcome(self) -> str:
        """The display label of the blunder test's result."""
        if self.status is PinStatus.REJECTED:
            return "rejected"
        return "failed" if self.has_failed else "not tested" if self.test_statistic is None else "passed"


@dataclass(frozen=True, kw_only=True)
class SectionFailure:
    """A section that could not be fitted, and the error message."""

    section: str
    reason: str
