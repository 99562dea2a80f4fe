"""The profile of one alignment, and the vertical elements that it gives each section."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from trackfit_gui.fitting.cs.design import Design
from trackfit_gui.fitting.vertical.elements import compute_element_heights
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import SectionFit, VerticalElement

MIN_CURVE_SPACING_M = 1.0  # also the minimum length of a curve; less would make the equations singular
MIN_ELEMENT_M = 1e-3  # a shorter element is rounding error


class CurveBasis:
    """The profiles with the curves of a design, as linear functions of the heights of its points of intersection."""

    def __init__(self, design: Design, length_m: float) -> None:
        start_m, end_m = np.clip(design.centre_m + np.outer([-0.5, 0.5], design.width_m), 0, length_m)
        centre_m = (start_m + end_m) / 2
        kept = np.argsort(centre_m)
        kept = kept[(end_m - start_m)[kept] >= MIN_CURVE_SPACING_M]
        kept = kept[np.diff(centre_m[kept], prepend=-np.inf) >= MIN_CURVE_SPACING_M]
        self.start_m, self.end_m = start_m[kept], end_m[kept]
        self.intersection_m = np.concatenate([[0], centre_m[kept], [length_m]])
        self.knot_m = np.unique(np.concatenate([[0, length_m], self.start_m, self.end_m]))
        self.to_gradients = sparse.diags_array(1 / np.diff(self.intersection_m)) @ _create_differences(len(kept) + 2)
        self.to_changes = _create_differences(len(kept) + 1) @ self.to_gradients

    def compute_rows(self, chainage_m: FloatArray) -> sparse.csr_array:
        """Return the matrix that gives the height at each ascending `chainage_m`."""
        rows, count = np.arange(len(chainage_m)), len(self.intersection_m)
        index = self.intersection_m[1:-1].searchsorted(chainage_m)
        fraction = (chainage_m - self.intersection_m[index]) / np.diff(self.intersection_m)[index]
        polygon = sparse.csr_array(
            (np.r_[1 - fraction, fraction], (np.r_[rows, rows], np.r_[index, index + 1])), shape=(len(rows), count)
        )
        first, stop = chainage_m.searchsorted(self.start_m), chainage_m.searchsorted(self.end_m)
        curve = np.repeat(np.arange(count - 2), stop - first)
        rows = np.arange(len(curve)) + (stop - np.cumsum(stop - first))[curve]
        inside_m = np.minimum(chainage_m[rows] - self.start_m[curve], self.end_m[curve] - chainage_m[rows])
        ordinates = inside_m**2 / (2 * (self.end_m - self.start_m)[curve])
        rounding = sparse.csr_array((ordinates, (rows, curve)), shape=(len(chainage_m), count - 2))
        return polygon + rounding @ self.to_changes

    def compute_gradients(self, intersection_height_m: FloatArray) -> FloatArray:
        """Return the gradient at each of `knot_m`. It is exactly equal at two knots with no curve between them."""
        rate_per_m = np.zeros(len(self.knot_m) - 1)
        curve_rates = self.to_changes @ intersection_height_m / (self.end_m - self.start_m)
        for first, stop, rate in zip(*self.knot_m.searchsorted([self.start_m, self.end_m]), curve_rates, strict=True):
            rate_per_m[first:stop] += rate
        first_gradient = (self.to_gradients @ intersection_height_m)[0]
        return np.cumsum(np.append(first_gradient, rate_per_m * np.diff(self.knot_m)))


def _create_differences(count: int) -> sparse.csr_array:
    """Return the matrix that gives the differences between `count` consecutive values."""
    identity = sparse.eye_array(count, format="csr")
    return identity[1:] - identity[:-1]


@dataclass(frozen=True, kw_only=True, eq=False)
class VerticalAlignment:
    """The gradient diagram of one alignment. Distances are from the start of the alignment."""

    basis: CurveBasis
    extent_m: FloatArray  # the first and last distance at which the profile is known
    intersection_height_m: FloatArray
    gradient_sigma: FloatArray  # at each knot

    def compute_heights(self, distance_m: FloatArray) -> FloatArray:
        """Return the height at each ascending `distance_m`."""
        return self.basis.compute_rows(distance_m) @ self.intersection_height_m

    def apply_to_section(self, fit: SectionFit, ends_m: FloatArray) -> SectionFit:
        """Return `fit`, whose start and end are at the distances `ends_m`, with its vertical elements and heights."""
        if not (elements := self._cut_elements(ends_m, fit.line.length_m)):
            return fit
        line = replace(fit.line, height_m=compute_element_heights(elements, fit.line.chainage_m))
        return replace(fit, line=line, vertical_elements=elements)

    def _cut_elements(self, ends_m: FloatArray, section_length_m: float) -> tuple[VerticalElement, ...]:
        """Return the elements of a section, whose chainage is linear in the distance between `ends_m`."""
        own_knot_m, (start_m, end_m) = self.basis.knot_m, np.clip(np.sort(ends_m), *self.extent_m)
        if not end_m - start_m > MIN_ELEMENT_M:
            return ()
        scale = section_length_m / (ends_m[1] - ends_m[0])
        order = slice(None, None, 1 if scale > 0 else -1)
        is_inside = (start_m + MIN_ELEMENT_M < own_knot_m) & (own_knot_m < end_m - MIN_ELEMENT_M)
        is_inside[1:] &= np.diff(own_knot_m) > MIN_ELEMENT_M
        knot_m = np.concatenate([[start_m], own_knot_m[is_inside], [end_m]])[order]
        gradient = np.interp(knot_m, own_knot_m, self.basis.compute_gradients(self.intersection_height_m)) / scale
        sigma, chainage_m = np.interp(knot_m, own_knot_m, self.gradient_sigma), np.abs(scale * (knot_m - ends_m[0]))
        length_m = np.diff(chainage_m)
        rise_m = np.cumulative_sum(length_m * (gradient[:-1] + gradient[1:]) / 2, include_initial=True)
        height_m = self.compute_heights(knot_m[:1]) + rise_m
        return tuple(
            VerticalElement(
                start_m=float(chainage_m[index]),
                length_m=float(length_m[index]),
                start_height_m=float(height_m[index]),
                start_gradient=float(gradient[index]),
                end_gradient=float(gradient[index + 1]),
                gradient_sigma=float(sigma[index : index + 2].max()),
            )
            for index in range(len(length_m))
        )
