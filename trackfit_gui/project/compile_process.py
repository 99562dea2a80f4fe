"""Background processes that fill the kernel cache. numba compiles in one thread per process, and holds the GIL."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

from trackfit_gui.geometry import compile_events
from trackfit_gui.model import Progress
lazy from trackfit_gui.project.precompilation import compile_final_stages, precompile_kernels

type CompileTask = Literal["all", "final-stages"]


@contextmanager
def run_compile_process(task: CompileTask) -> Iterator[None]:
    """Run `task` in a child process for at most the duration of the context.

    The stand-alone application has no interpreter to start, and ships its kernels. A failure to start is ignored,
    because any kernel that is missing from the cache is compiled on its first call.
    """
    with ExitStack() as stack:
        if not getattr(sys, "frozen", False):
            with suppress(OSError):
                command = [sys.executable, "-P", "-m", __spec__.name, task]
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                )
                stack.enter_context(process)
                stack.callback(process.kill)
        yield


@contextmanager
def compile_in_parallel() -> Iterator[None]:
    """If the block starts to compile, let a second process compile the final stages of a fit meanwhile."""
    once_lock = threading.Lock()
    with ExitStack() as stack:

        def handle_compile_event(_kernel_name: str | None) -> None:
            if (os.process_cpu_count() or 1) > 1 and once_lock.acquire(blocking=False):
                stack.enter_context(run_compile_process("final-stages"))

        with compile_events.register_listener(handle_compile_event):
            yield


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.argv[1] == "final-stages":
        compile_final_stages()
    else:
        with compile_in_parallel():
            precompile_kernels(Progress())
