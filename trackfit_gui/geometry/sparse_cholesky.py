"""Sparse normal equations JᵀWJ: LDLᵀ factorisation, solves, and the variance of each observation equation.

The variances come from the selected inverse (Takahashi's equations), which costs about as much as the factorisation.
SciPy has neither that nor a sparse Cholesky factorisation whose symbolic analysis can be reused.
"""

import numpy as np
from scipy.sparse import csr_array

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# Right-hand sides per solve. A constant count lets the compiler vectorise the inner loops.
RHS_COUNT = 4
# A pivot below this fraction of its diagonal entry is rounding error, and is raised to it.
MIN_PIVOT_FRACTION = 1e-15


class NormalEquations:
    """The normal equations of the design matrix `design`, whose unknowns are eliminated in the sequence `order`.

    Every row of `design` must have a stored entry.
    """

    def __init__(self, design: csr_array, order: IntArray) -> None:
        self._order = order.astype(np.uint32)
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        rows = csr_array((design.data.copy(), rank[design.indices], design.indptr.copy()), design.shape)
        rows.sum_duplicates()
        self._rows = rows.indptr.astype(np.uint32), rows.indices.astype(np.uint32), rows.data
        entries = csr_array((np.arange(rows.nnz, dtype=np.uint32), rows.indices, rows.indptr), rows.shape).tocsc()
        self._columns = entries.indptr.astype(np.uint32), entries.indices.astype(np.uint32), entries.data
        first_column = rows.indices[rows.indptr[:-1]]
        self._pattern = _analyse_pattern(*self._rows[:2], np.argsort(first_column, kind="stable"), len(order))
        self._factor = self._inverse = np.empty(0)

    def factorise_matrix(self, weight: FloatArray) -> None:
        """Factorise JᵀWJ, where W has the diagonal `weight`, one entry per row of the design matrix."""
        self._inverse = np.empty(0)
        self._factor = _factorise_matrix(*self._pattern, *self._rows, *self._columns, weight)

    def solve_system(self, rhs: FloatArray) -> FloatArray:
        """Return the leading unknowns for `rhs`, which has `RHS_COUNT` columns and is padded with rows of zeros."""
        return _solve_system(*self._pattern, self._factor, self._order, rhs)

    def compute_row_variances(self, rows: slice) -> FloatArray:
        """Return a (JᵀWJ)⁻¹ aᵀ for each row a in `rows` of the design matrix."""
        if not len(self._inverse):
            self._inverse = _invert_on_pattern(*self._pattern, self._factor)
        row_start, column, coefficient = self._rows
        selected_start = row_start[rows.start : rows.stop + 1]
        return _compute_quadratic_forms(*self._pattern, self._inverse, selected_start, column, coefficient)


@compile_kernel
def _analyse_pattern(
    row_start: IntArray, column: IntArray, row_order: IntArray, size: int
) -> tuple[IntArray, IntArray]:
    """Return the pattern of L by columns, each sorted and starting at its diagonal."""
    start, pattern = np.zeros(size + 1, np.uint32), np.zeros(24 * size, np.uint32)
    first_child, next_sibling, visited = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    count, next_row = 0, 0
    source: IntArray
    for j in range(size):
        if count + size - j > len(pattern):
            grown = np.zeros(2 * len(pattern), np.uint32)
            for p in range(count):
                grown[p] = pattern[p]
            pattern = grown
        pattern[count], visited[j] = j, j + 1
        count += 1
        child = first_child[j]  # stored as index + 1, so that 0 ends the list
        while True:
            if child:
                source, first, stop = pattern, start[child - 1], start[child]
                child = next_sibling[child - 1]
            elif next_row < len(row_order) and column[row_start[row_order[next_row]]] == j:
                source, first, stop = column, row_start[row_order[next_row]], row_start[row_order[next_row] + 1]
                next_row += 1
            else:
                break
            for p in range(first + 1, stop):
                i = source[p]
                if visited[i] != j + 1:
                    visited[i], q = j + 1, count
                    while pattern[q - 1] > i:
                        pattern[q] = pattern[q - 1]
                        q -= 1
                    pattern[q] = i
                    count += 1
        start[j + 1] = count
        if count - start[j] > 1:
            parent = pattern[start[j] + 1]
            next_sibling[j], first_child[parent] = first_child[parent], j + 1
    return start, pattern[:count]


@compile_kernel
def _factorise_matrix(
    start: IntArray,
    pattern: IntArray,
    row_start: IntArray,
    column: IntArray,
    coefficient: FloatArray,
    column_start: IntArray,
    entry_row: IntArray,
    entry_index: IntArray,
    weight: FloatArray,
) -> FloatArray:
    """Return D on the diagonal of the pattern and L below it, by the left-looking method.

    `column_start`, `entry_row` and `entry_index` list the entries of the design matrix by column.
    """
    size, one = len(start) - 1, np.uint64(1)
    factor, work, min_pivot = np.zeros(len(pattern)), np.zeros(size), np.zeros(size)
    # Each finished column is in the linked list of the row of its `next_entry`. Links are stored as index + 1.
    head, link, next_entry = np.zeros(size, np.uint32), np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    for row in range(len(weight)):
        for a in range(np.uint64(row_start[row]), np.uint64(row_start[row + 1])):
            min_pivot[column[a]] += MIN_PIVOT_FRACTION * weight[row] * coefficient[a] ** 2
    for j in range(size):
        for q in range(np.uint64(column_start[j]), np.uint64(column_start[j + 1])):
            first = np.uint64(entry_index[q])
            scale = weight[entry_row[q]] * coefficient[first]
            for b in range(first, np.uint64(row_start[entry_row[q] + 1])):
                work[column[b]] += scale * coefficient[b]
        following = np.uint64(head[j])
        while following:
            k = following - one
            following, first, stop = np.uint64(link[k]), np.uint64(next_entry[k]), np.uint64(start[k + one])
            scale = factor[first] * factor[start[k]]
            for b in range(first, stop):
                work[pattern[b]] -= scale * factor[b]
            second = first + one
            if second < stop:
                next_entry[k], link[k], head[pattern[second]] = second, head[pattern[second]], k + one
        diagonal, stop = np.uint64(start[j]), np.uint64(start[j + 1])
        pivot = max(work[j], min_pivot[j])
        # Gill and Murray's bound, which only rounding can violate. It keeps the later entries from overflowing.
        for a in range(diagonal + one, stop):
            pivot = max(pivot, MIN_PIVOT_FRACTION * work[pattern[a]] ** 2 / min_pivot[pattern[a]])
        factor[diagonal], reciprocal = pivot, 1 / pivot
        for a in range(diagonal + one, stop):
            factor[a], work[pattern[a]] = work[pattern[a]] * reciprocal, 0.0
        if diagonal + one < stop:
            next_entry[j], link[j], head[pattern[diagonal + one]] = diagonal + one, head[pattern[diagonal + one]], j + 1
    return factor


@compile_kernel
def _solve_system(
    start: IntArray, pattern: IntArray, factor: FloatArray, order: IntArray, rhs: FloatArray
) -> FloatArray:
    work, solution, one = np.zeros((len(order), RHS_COUNT)), np.zeros(rhs.shape), np.uint64(1)
    for j in range(len(order)):
        x0, x1, x2, x3 = work[j, 0], work[j, 1], work[j, 2], work[j, 3]
        if order[j] < len(rhs):
            i = order[j]
            x0, x1, x2, x3 = x0 + rhs[i, 0], x1 + rhs[i, 1], x2 + rhs[i, 2], x3 + rhs[i, 3]
        for p in range(np.uint64(start[j]) + one, np.uint64(start[j + 1])):
            i, entry = pattern[p], factor[p]
            work[i, 0] -= entry * x0
            work[i, 1] -= entry * x1
            work[i, 2] -= entry * x2
            work[i, 3] -= entry * x3
        reciprocal = 1 / factor[start[j]]
        work[j, 0], work[j, 1], work[j, 2], work[j, 3] = (
            x0 * reciprocal,
            x1 * reciprocal,
            x2 * reciprocal,
            x3 * reciprocal,
        )
    for j in range(len(order) - 1, -1, -1):
        x0, x1, x2, x3 = work[j, 0], work[j, 1], work[j, 2], work[j, 3]
        for p in range(np.uint64(start[j]) + one, np.uint64(start[j + 1])):
            i, entry = pattern[p], factor[p]
            x0 -= entry * work[i, 0]
            x1 -= entry * work[i, 1]
            x2 -= entry * work[i, 2]
            x3 -= entry * work[i, 3]
        work[j, 0], work[j, 1], work[j, 2], work[j, 3] = x0, x1, x2, x3
        if order[j] < len(rhs):
            i = order[j]
            solution[i, 0], solution[i, 1], solution[i, 2], solution[i, 3] = x0, x1, x2, x3
    return solution


@compile_kernel
def _invert_on_pattern(start: IntArray, pattern: IntArray, factor: FloatArray) -> FloatArray:
    """Return the entries of the inverse that lie on the pattern of L."""
    inverse, one = np.zeros(len(pattern)), np.uint64(1)
    for j in range(len(start) - 2, -1, -1):
        diagonal, stop = np.uint64(start[j]), np.uint64(start[j + 1])
        variance = 1 / factor[diagonal]
        for a in range(diagonal + one, stop):
            p = np.uint64(start[pattern[a]])
            total = inverse[a] - inverse[p] * factor[a]
            for b in range(a + one, stop):
                while pattern[p] != pattern[b]:
                    p += one
                total -= inverse[p] * factor[b]
                inverse[b] -= inverse[p] * factor[a]
            inverse[a] = total
            variance -= total * factor[a]
        inverse[diagonal] = variance
    return inverse


@compile_kernel
def _compute_quadratic_forms(
    start: IntArray,
    pattern: IntArray,
    inverse: FloatArray,
    row_start: IntArray,
    column: IntArray,
    coefficient: FloatArray,
) -> FloatArray:
    forms, one = np.zeros(len(row_start) - 1), np.uint64(1)
    for row in range(len(forms)):
        stop = np.uint64(row_start[row + 1])
        for a in range(np.uint64(row_start[row]), stop):
            p = np.uint64(start[column[a]])
            total = inverse[p] * coefficient[a]
            for b in range(a + one, stop):
                while pattern[p] != column[b]:
                    p += one
                total += 2 * inverse[p] * coefficient[b]
            forms[row] += total * coefficient[a]
    return forms
