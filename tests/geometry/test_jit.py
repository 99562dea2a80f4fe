"""Tests of the disk cache of compiled kernels."""

import importlib.util
import shutil
import sys
import threading

import pytest
from filelock import FileLock

SOURCE = """
from trackfit_gui.geometry.jit import compile_kernel

@compile_kernel
def scale_value(value):
    return {factor} * value
"""


@pytest.fixture
def import_kernel(tmp_path, monkeypatch):
    """Return a function that imports a kernel with an empty in-memory cache, as a new process does."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kernels.py").write_text(SOURCE.format(factor=2))

    def import_module():
        spec = importlib.util.spec_from_file_location("kernels", tmp_path / "kernels.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernels", module)
        spec.loader.exec_module(module)
        return module.scale_value

    return import_module


def zero_middle_bytes(content):
    start = len(content) // 3
    return content[:start] + bytes(start) + content[2 * start :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("corrupt", [lambda content: b"", lambda content: content[:-9], zero_middle_bytes])
def test_damaged_cache_file_is_rebuilt(import_kernel, tmp_path, suffix, corrupt):
    import_kernel()(1.0)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(corrupt(path.read_bytes()))
    for expected_hit_count in (0, 1):
        kernel = import_kernel()
        assert kernel(2.0) == 4
        assert kernel.stats.cache_hits.total() == expected_hit_count


def test_changed_source_invalidates_cache(import_kernel, tmp_path):
    import_kernel()(1.0)
    (tmp_path / "kernels.py").write_text(SOURCE.format(factor=2.5))
    assert import_kernel()(2.0) == 5


def test_kernel_runs_if_cache_write_fails(import_kernel, limit_file_size):
    kernel = import_kernel()
    with limit_file_size(100):
        assert kernel(2.0) == 4


def test_bundled_cache_is_used_from_another_location(import_kernel, tmp_path, monkeypatch):
    import_kernel()(1.0)
    (bundle_directory := tmp_path / "bundle").mkdir()
    for path in (tmp_path / "cache").rglob("*.nb[ic]"):
        shutil.move(path, bundle_directory)
    (tmp_path / "kernels.py").touch()
    monkeypatch.setattr("trackfit_gui.geometry.kernel_cache.BUNDLED_CACHE_DIRECTORY", bundle_directory)
    kernel = import_kernel()
    assert (kernel(2.0), kernel.stats.cache_hits.total()) == (4, 1)


def test_kernel_blocks_on_the_cache_lock_and_loads_the_cached_result(import_kernel, tmp_path):
    import_kernel()(1.0)
    (index_path,) = tmp_path.rglob("*.nbi")
    hidden_path, kernel = index_path.rename(tmp_path / "index"), import_kernel()
    thread = threading.Thread(target=kernel, args=(2.0,))
    with FileLock(index_path.with_suffix(".lock")):
        thread.start()
        thread.join(0.5)
        assert thread.is_alive() and not kernel.overloads
        hidden_path.rename(index_path)
    thread.join()
    assert kernel.stats.cache_hits.total() == 1
