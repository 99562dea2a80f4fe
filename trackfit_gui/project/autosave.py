"""Autosave files for crash recovery.

Each window writes to its own directory, and holds a file lock there that the operating system releases when the
process exits. An autosave file in an unlocked directory therefore belongs to a window that did not close normally.
"""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

lazy from filelock import BaseFileLock, FileLock
lazy from platformdirs import user_state_path

from trackfit_gui.formats.atomic import replace_atomically
from trackfit_gui.model import Cancelled, Progress, TrackFitError
from trackfit_gui.project.file import PROJECT_SUFFIX, open_project, save_project
from trackfit_gui.project.state import Project

_AUTOSAVE_FILENAME = f"work{PROJECT_SUFFIX}"
_PROJECT_PATH_FILENAME = "origin"  # contains the path of the project file, or nothing for an untitled project
_LOCK_FILENAME = "lock"

# A directory with no autosave file is deleted only past this age, because another window may be initializing it.
MAX_UNUSED_DIRECTORY_AGE_S = 86_400


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """An autosave file of a window that did not close normally."""

    directory: Path
    project_path: Path | None  # the path of the project file; None if the project was never saved
    saved_at: datetime


class Autosave:
    """The autosave file of one window. Scheduled operations run in order on a worker thread."""

    def __init__(self, root_directory: Path | None = None) -> None:
        self._root_directory = root_directory or user_state_path("TrackFit", appauthor=False) / "autosave"
        self._directory = self._root_directory / uuid.uuid4().hex
        self._autosave_path = self._directory / _AUTOSAVE_FILENAME
        self._lock: BaseFileLock | None = None
        self._executor = ThreadPoolExecutor(1, "autosave")
        self._last_future: Future[None] | None = None
        self._save_progress = Progress()  # cancelled by `close`
        self.error = ""  # the message of the last scheduled operation, if it failed

    def schedule_save(self, project: Project, project_path: Path | None = None) -> None:
        """Schedule a save of `project`, whose file is `project_path`, replacing any operation that has not started."""
        self._schedule_task(lambda: self._write_project(project, project_path))

    def schedule_delete(self) -> None:
        """Schedule the deletion of the autosave file, after the user has saved or discarded the changes."""
        self._schedule_task(lambda: self._autosave_path.unlink(missing_ok=True))

    def wait_until_idle(self) -> None:
        """Block until all scheduled operations have finished."""
        self._executor.submit(lambda: None).result()

    def close(self) -> None:
        """Cancel the scheduled operations and delete this window's directory. Call it on a normal close."""
        self._save_progress.cancel()
        self._executor.shutdown(cancel_futures=True)
        if self._lock:
            self._autosave_path.unlink(missing_ok=True)
            self._lock.release()
            shutil.rmtree(self._directory, ignore_errors=True)

    def list_recoveries(self) -> tuple[Recovery, ...]:
        """Return the autosave files that no open window has locked, newest first."""
        self._delete_unused_directories()
        recoveries = []
        for autosave_path in self._root_directory.glob(f"*/{_AUTOSAVE_FILENAME}"):
            directory = autosave_path.parent
            with suppress(TrackFitError), _lock_directory(directory):
                path_text = os.fsdecode((directory / _PROJECT_PATH_FILENAME).read_bytes())
                project_path = Path(path_text) if path_text else None
                saved_at = datetime.fromtimestamp(autosave_path.stat().st_mtime)
                recoveries.append(Recovery(directory=directory, project_path=project_path, saved_at=saved_at))
        return tuple(sorted(recoveries, key=lambda recovery: recovery.saved_at, reverse=True))

    def recover_project(self, recovery: Recovery, *, progress: Progress | None = None) -> Project:
        """Return the project of `recovery`, and move its file to this window's directory in case of another crash."""
        with _lock_directory(recovery.directory):
            project = open_project(recovery.directory / _AUTOSAVE_FILENAME, progress=progress)
            self._executor.submit(self._move_recovery, recovery).result()
        shutil.rmtree(recovery.directory, ignore_errors=True)
        return project

    def discard_recovery(self, recovery: Recovery) -> None:
        """Delete the directory of `recovery`. Raise `TrackFitError` if another window has locked it."""
        with _lock_directory(recovery.directory):
            (recovery.directory / _AUTOSAVE_FILENAME).unlink(missing_ok=True)
        shutil.rmtree(recovery.directory, ignore_errors=True)

    def _delete_unused_directories(self) -> None:
        """Delete the directories of windows that crashed with no unsaved changes."""
        for directory in self._root_directory.glob("*/"):
            with suppress(TrackFitError, OSError):
                if time.time() - directory.stat().st_mtime > MAX_UNUSED_DIRECTORY_AGE_S:
                    with _lock_directory(directory):
                        is_unused = not (directory / _AUTOSAVE_FILENAME).exists()
                    if is_unused:
                        shutil.rmtree(directory)

    def _schedule_task(self, task: Callable[[], None]) -> None:
        def run_task() -> None:
            try:
                task()
                self.error = ""
            except Cancelled:
                pass
            except Exception as error:
                self.error = f"Autosave failed: {error}"

        if self._last_future:
            self._last_future.cancel()
        self._last_future = self._executor.submit(run_task)

    def _write_project(self, project: Project, project_path: Path | None) -> None:
        self._prepare_directory(project_path)
        save_project(project, self._autosave_path, progress=self._save_progress)

    def _move_recovery(self, recovery: Recovery) -> None:
        self._prepare_directory(recovery.project_path)
        (recovery.directory / _AUTOSAVE_FILENAME).replace(self._autosave_path)

    def _prepare_directory(self, project_path: Path | None) -> None:
        """Create and lock this window's directory, and record `project_path` in it."""
        if self._lock is None:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = _acquire_lock(self._directory)
        metadata_path = self._directory / _PROJECT_PATH_FILENAME
        encoded_path = os.fsencode(project_path.resolve() if project_path else "")
        if not metadata_path.exists() or metadata_path.read_bytes() != encoded_path:
            # The previous project's autosave file must not be recoverable under the new path.
            self._autosave_path.unlink(missing_ok=True)
            with replace_atomically(metadata_path) as temporary_path:
                temporary_path.write_bytes(encoded_path)


def _acquire_lock(directory: Path) -> BaseFileLock:
    """Return the acquired lock of `directory`. Raise `TimeoutError` if it is already held."""
    lock = FileLock(directory / _LOCK_FILENAME, thread_local=False)
    lock.acquire(blocking=False)
    return lock


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold the lock of `directory` within the context, and convert each `OSError` to a `TrackFitError`."""
    try:
        lock = _acquire_lock(directory)
        try:
            yield
        finally:
            lock.release()
    except TimeoutError as error:
        raise TrackFitError(f"The autosave in {directory} is locked by another TrackFit window") from error
    except OSError as error:
        raise TrackFitError(f"Cannot use the autosave in {directory}: {error.strerror or error}") from error
