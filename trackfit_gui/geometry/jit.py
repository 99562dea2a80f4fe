"""Just-in-time compilation of inner loops with numba."""

import gc
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from trackfit_gui.geometry import compile_events
from trackfit_gui.geometry.kernel_cache import KernelCache

# A C wrapper is only needed to pass a kernel as a function pointer.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# For each module that defines kernels: the checksum of its source, and that of the kernel modules that it imports.
_module_checksums: dict[str, tuple[int, int]] = {}
# A called kernel is compiled during its caller's compilation. numba's compiler lock protects the depth of that nesting.
_compilation_depth = 0


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, and cache the machine code on disk. The kernel releases the GIL.

    numba writes the cache next to the source file or, if that directory is read-only, to the user's cache directory.
    """
    # numba links a called kernel into its caller, but invalidates the cache only when the caller's own file changes.
    # The cache key includes the qualified name, so the checksum of the dependencies is appended to that name.
    source_checksum, dependency_checksum = _get_module_checksums(function.__module__)
    if dependency_checksum:
        function.__qualname__ += f"_{dependency_checksum:08x}"
    kernel: Any = numba.njit(**_OPTIONS)(function)
    cache, load_or_compile = None, kernel.compile
    with suppress(RuntimeError):  # no cache directory is writable
        kernel._cache = cache = KernelCache(function, source_checksum)

    @global_compiler_lock  # always acquired before the cache's lock, which rules out a deadlock
    def compile_signature(signature: tuple[Any, ...]) -> Any:
        if signature in kernel.overloads or (cache and cache.has_overload(signature, kernel.targetctx)):
            return load_or_compile(signature)
        with _track_compilation(function.__name__), cache.lock_entries() if cache else nullcontext():
            return load_or_compile(signature)

    kernel.compile = compile_signature
    return cast(Function, kernel)


def _get_module_checksums(module_name: str) -> tuple[int, int]:
    """Return the source checksum and the dependency checksum of a module, computing them on the first call."""
    if module_name not in _module_checksums:
        module = sys.modules.get(module_name)
        global_values = list(vars(module).values()) if module else []
        dependencies = {value.__name__ for value in global_values if isinstance(value, ModuleType)}
        dependencies |= {value.py_func.__module__ for value in global_values if is_jitted(value)}
        dependency_bytes = b"".join(
            b"%d %d " % _module_checksums[name] for name in sorted(dependencies & _module_checksums.keys())
        )
        source_path = Path(getattr(module, "__file__", None) or "")
        source_bytes = source_path.read_bytes() if source_path.is_file() else b""
        _module_checksums[module_name] = zlib.crc32(source_bytes), zlib.crc32(dependency_bytes)
    return _module_checksums[module_name]


@contextmanager
def _track_compilation(kernel_name: str) -> Iterator[None]:
    """Notify the listeners, and suspend garbage collection, which would repeatedly scan the compiler's many objects."""
    global _compilation_depth
    was_collecting = gc.isenabled()
    gc.disable()
    _compilation_depth += 1
    try:
        compile_events.notify_listeners(kernel_name)
        yield
    finally:
        _compilation_depth -= 1
        if was_collecting:
            gc.enable()
        if not _compilation_depth:
            compile_events.notify_listeners(None)
