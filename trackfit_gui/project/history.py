"""Undo and redo. Projects are immutable and share arrays, so a step uses memory only for the data that it changed."""

from collections import deque
from typing import NamedTuple

from trackfit_gui.project.state import Project

# Above a typical daily edit count. It bounds the memory of old results, which take about 40 MB per million fixes.
MAX_UNDO_STEP_COUNT = 500


class _Step(NamedTuple):
    label: str
    project: Project  # the state that undoing or redoing this step restores


class History:
    """The current project, with its undo and redo stacks."""

    def __init__(self, project: Project | None = None, *, saved: bool = True) -> None:
        """Start at `project`. Pass `saved=False` if no project file contains it, as after crash recovery."""
        self.project = project or Project()
        self._saved_project = self.project if saved else None
        self._undo_stack: deque[_Step] = deque(maxlen=MAX_UNDO_STEP_COUNT)
        self._redo_stack: deque[_Step] = deque()

    def do(self, label: str, project: Project, *, merge: bool = False) -> Project:
        """Make `project` current as an undo step named `label`, and return it.

        With `merge`, extend the last step if it has the same `label`, so that a slider drag is one step.
        """
        if project is not self.project:
            if not (merge and self.undo_label == label and not self._redo_stack):
                self._undo_stack.append(_Step(label, self.project))
            self._redo_stack.clear()
            self.project = project
        return project

    def undo(self) -> Project:
        """Revert the last step, if any, and return the current project."""
        return self._transfer_step(self._undo_stack, self._redo_stack)

    def redo(self) -> Project:
        """Reapply the last undone step, if any, and return the current project."""
        return self._transfer_step(self._redo_stack, self._undo_stack)

    @property
    def undo_label(self) -> str | None:
        return self._undo_stack[-1].label if self._undo_stack else None

    @property
    def redo_label(self) -> str | None:
        return self._redo_stack[-1].label if self._redo_stack else None

    def mark_saved(self, project: Project) -> None:
        """Record `project` as the saved state. It is not the current project if an edit was made during the save."""
        self._saved_project = project

    @property
    def modified(self) -> bool:
        """Whether the current project is not the saved state."""
        return self.project is not self._saved_project

    def _transfer_step(self, source_stack: deque[_Step], target_stack: deque[_Step]) -> Project:
        if source_stack:
            label, project = source_stack.pop()
            target_stack.append(_Step(label, self.project))
            self.project = project
        return self.project
