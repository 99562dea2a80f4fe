"""The entry point of the stand-alone application."""

import os

from platformdirs import user_cache_path

from trackfit_gui.cli import main

# The bundled kernels are compiled for any processor of this architecture, and numba's cache key includes that name.
os.environ["NUMBA_CPU_NAME"] = "generic"
# The application directory may be read-only or signed, so any other kernel is stored in the user's cache directory.
os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("TrackFit", appauthor=False) / "kernels"))
main()
