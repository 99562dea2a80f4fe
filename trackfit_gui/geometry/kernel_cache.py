"""numba's disk cache, with a checksum on each file. A damaged file or a failed write only costs a recompilation."""

import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, override

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
lazy from filelock import FileLock

CHECKSUM_BYTES = 4
# The stand-alone application ships a read-only cache in this directory.
BUNDLED_CACHE_DIRECTORY = Path(__file__).with_name("compiled_kernels")
LOCK_TIMEOUT_S = 120  # no kernel compiles for this long, so the process that holds the lock is suspended


class KernelCache(FunctionCache):
    """The cache of `function`. Construction raises `RuntimeError` if no cache directory is writable.

    Entries are valid for one `source_checksum`. They depend on no path, so they can be copied to another computer.
    """

    def __init__(self, function: Callable[..., Any], source_checksum: int) -> None:
        super().__init__(function)
        # The suffix distinguishes these files from those in numba's own format.
        self._file_stem = f"{function.__module__}.{function.__qualname__}.{sys.implementation.cache_tag}.crc"
        self._cache_file = _ChecksummedCacheFile(self.cache_path, self._file_stem, source_checksum)
        self._bundled_file = _ChecksummedCacheFile(str(BUNDLED_CACHE_DIRECTORY), self._file_stem, source_checksum)

    def has_overload(self, signature: Any, target_context: Any) -> bool:
        """Return whether an index lists `signature`, without loading its machine code."""
        key = self._index_key(signature, target_context.codegen())
        return any(key in cache_file._load_index() for cache_file in (self._cache_file, self._bundled_file))

    @override
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class also imports all of numba's library implementations, which only compilation needs. Machine
        # code needs only the runtime, unless it hashes strings.
        key = self._index_key(sig, target_context.codegen())
        if (data := self._cache_file.load(key) or self._bundled_file.load(key)) is None:
            return None
        rtsys.initialize(target_context)
        return self._impl.rebuild(target_context, data)

    @override
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # for example, the disk is full
            super().save_overload(sig, data)

    @contextmanager
    def lock_entries(self) -> Iterator[None]:
        """Wait for any other process that compiles this function, and exclude others. Continue if locking fails."""
        with ExitStack() as stack:
            with suppress(OSError):  # including the timeout
                stack.enter_context(FileLock(Path(self.cache_path, f"{self._file_stem}.lock"), timeout=LOCK_TIMEOUT_S))
            yield


class _ChecksummedCacheFile(IndexDataCacheFile):
    """Treats a file with a wrong checksum as absent. Damaged machine code can unpickle, and then crash the process."""

    @override
    def _load_index(self) -> dict[Any, str]:
        return self._load_data(self._index_name) or {}

    @override
    def _save_index(self, overloads: dict[Any, str]) -> None:
        self._save_data(self._index_name, overloads)

    @override
    def _load_data(self, name: str) -> Any:
        with suppress(OSError):
            content = Path(self._data_path(name)).read_bytes()
            checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
            if checksum == self._compute_checksum(payload):
                return pickle.loads(payload)
        return None

    @override
    def _save_data(self, name: str, data: Any) -> None:
        payload = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(self._compute_checksum(payload) + payload)

    def _compute_checksum(self, payload: bytes) -> bytes:
        """Return a checksum that includes the numba version and the source stamp, so that a stale file also fails."""
        seed = zlib.crc32(repr((numba.__version__, self._source_stamp)).encode())
        return zlib.crc32(payload, seed).to_bytes(CHECKSUM_BYTES)
