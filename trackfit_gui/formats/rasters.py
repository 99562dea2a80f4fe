"""Reader for GeoTIFF images. It requires rasterio, which is an optional dependency."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
lazy import rasterio
lazy from rasterio.enums import ColorInterp, Resampling
lazy from rasterio.windows import Window

from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.coordinates import to_wgs84
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.layers import Raster

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # TIFF and BigTIFF, in both byte orders
OUTLINE_EDGE_POINT_COUNT = 16  # an edge is curved in another projection
STRETCH_PERCENTILES = (2, 98)  # the contrast of an image that has more than 8 bits per band, as in QGIS
STRETCH_SAMPLE_SHAPE = (256, 256)
MAX_BLOCK_BYTES = 2**30  # GDAL decodes a whole tile or strip to read any part of it


def is_tiff(path: Path) -> bool:
    """Return whether the file at `path` has a TIFF signature. Unlike a `Source`, it can have any size."""
    with path.open("rb") as file:
        return file.read(4) in TIFF_SIGNATURES


def read_raster(source: Source) -> tuple[Raster, tuple[FloatArray, FloatArray]]:
    """Return a reference to the image `source`, and the latitudes and longitudes of its outline.

    Set `source.coordinate_system`. Raise `Ambiguous` if neither the file nor the import options state a CRS.
    """
    with _open_dataset(source.path) as dataset:
        if dataset.transform.is_identity or dataset.transform.is_degenerate:
            raise source.make_error("The image is not georeferenced: it has no geotransform and no world file.")
        corners = np.array([0, dataset.width, dataset.width + 1j * dataset.height, 1j * dataset.height, 0])
        pixels = np.interp(np.linspace(0, 4, 4 * OUTLINE_EDGE_POINT_COUNT + 1), np.arange(5), corners)
        outline = _apply_affine(dataset.transform, pixels)
        code = dataset.crs and dataset.crs.to_authority(confidence_threshold=100)
        crs = ":".join(code) if code else dataset.crs.to_wkt() if dataset.crs else None
        lat, lon, _ = to_wgs84(source, outline.imag, outline.real, crs)
        return Raster(path=str(source.path.resolve()), value_range=_compute_value_range(dataset)), (lat, lon)


def resample_raster(raster: Raster, mesh: ComplexArray, shape: tuple[int, int]) -> IntArray:
    """Return an RGBA image of `raster` with `shape` rows and columns. It is transparent where there is no data.

    `mesh` has the coordinates x + iy, in the CRS of `raster`, of a regular grid whose corners are those of the image.
    Only the window that `mesh` covers is read, at about the resolution of the image, so GDAL can use an overview.
    """
    with _open_dataset(Path(raster.path)) as dataset:
        pixels = np.nan_to_num(_apply_affine(~dataset.transform, mesh), nan=-1, posinf=-1, neginf=-1)
        axes = (pixels.imag, dataset.height), (pixels.real, dataset.width)
        window = [(max(math.floor(axis.min()), 0), min(math.ceil(axis.max()), size)) for axis, size in axes]
        if any(start >= stop for start, stop in window):
            return np.zeros((*shape, 4), np.uint8)
        # The number of file pixels per image pixel, along the diagonal.
        decimation = max(abs(pixels[-1, -1] - pixels[0, 0]) / math.hypot(*shape), 1)
        read_shape = [min(math.ceil((stop - start) / decimation), 2 * max(shape)) for start, stop in window]
        rgba = _read_rgba(dataset, Window.from_slices(*window), tuple(read_shape), raster.value_range)
    # A transparent border receives the pixels that are outside the window.
    padded_rgba = np.pad(rgba.view(np.uint32)[..., 0], 1)
    rows, columns = (
        _interpolate_mesh((axis - start) * size / (stop - start) + 1, shape).clip(0, size + 1).astype(np.int32)
        for (axis, _), (start, stop), size in zip(axes, window, read_shape, strict=True)
    )
    return padded_rgba.take(rows * padded_rgba.shape[1] + columns)[..., None].view(np.uint8)


@contextmanager
def _open_dataset(path: Path) -> Iterator[Any]:
    """Open the GeoTIFF at `path`. Within the context, convert the errors of GDAL to `TrackFitError`."""
    if not find_spec("rasterio"):
        raise TrackFitError('GeoTIFF files require rasterio. Install it with: pip install "rasterio>=1.5"')
    if not path.is_file():  # GDAL would also accept a URL
        raise TrackFitError(f"The image {path} does not exist.")
    # `read_raster` reports this as an error. `catch_warnings` is not thread-safe.
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    try:
        with rasterio.open(path, driver="GTiff") as dataset:
            block_bytes = math.prod(dataset.block_shapes[0]) * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
            if block_bytes > MAX_BLOCK_BYTES:
                raise TrackFitError(f"{path}: A tile or strip exceeds the limit of {MAX_BLOCK_BYTES >> 20:,} MB.")
            yield dataset
    except rasterio.errors.RasterioError as error:
        raise TrackFitError(f"{path}: The image cannot be read ({error.__cause__ or error}).") from error


def _apply_affine(affine: Any, points: ComplexArray) -> ComplexArray:
    x, y = points.real, points.imag
    return affine.a * x + affine.b * y + affine.c + 1j * (affine.d * x + affine.e * y + affine.f)


def _select_bands(dataset: Any) -> list[int]:
    """Return the numbers of the red, green and blue bands, or of the one band of a greyscale or palette image."""
    roles = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    if set(roles) <= set(dataset.colorinterp):
        return [dataset.colorinterp.index(role) + 1 for role in roles]
    return [1, 2, 3] if dataset.count >= 3 else [1]


def _compute_value_range(dataset: Any) -> tuple[float, float]:
    if dataset.dtypes[0] == "uint8":
        return 0.0, 255.0
    bands = _select_bands(dataset)
    values = dataset.read(bands, out_shape=(len(bands), *STRETCH_SAMPLE_SHAPE), masked=True).compressed().real
    values = values[np.isfinite(values)]
    min_value, max_value = map(float, np.percentile(values, STRETCH_PERCENTILES)) if len(values) else (0.0, 1.0)
    return min_value, max_value if max_value > min_value else min_value + 1


def _read_rgba(dataset: Any, window: Window, shape: tuple[int, ...], value_range: tuple[float, float]) -> IntArray:
    """Return the pixels in `window` of `dataset`, resampled to `shape`."""
    bands, has_palette = _select_bands(dataset), dataset.colorinterp[0] == ColorInterp.palette
    # Without overviews, any filter but the nearest neighbour would read every pixel.
    resampling = Resampling.bilinear if dataset.overviews(1) and not has_palette else Resampling.nearest
    values = dataset.read(bands, window=window, out_shape=(len(bands), *shape), resampling=resampling)
    rgba = np.empty((*shape, 4), np.uint8)
    rgba[..., 3] = dataset.dataset_mask(window=window, out_shape=shape)
    if has_palette:
        palette = np.array(list(dataset.colormap(1).values()), np.uint8)
        rgba[..., :3] = palette[:, :3].take(values[0], axis=0, mode="clip")
        return rgba
    if values.dtype != np.uint8:
        min_value, max_value = value_range
        rgba[..., 3] *= np.isfinite(values).all(axis=0)
        values = np.nan_to_num((values.real.astype(np.float32) - min_value) * (255 / (max_value - min_value))).clip(
            0, 255
        )
    rgba[..., :3] = values.transpose(1, 2, 0)
    return rgba


def _interpolate_mesh(mesh: FloatArray, shape: tuple[int, int]) -> FloatArray:
    """Interpolate `mesh` bilinearly at the pixel centres of an image with `shape`."""
    row_weights, column_weights = (
        (1 - np.abs((np.arange(size)[:, None] + 0.5) / size * (count - 1) - np.arange(count))).clip(0).astype("f4")
        for size, count in zip(shape, mesh.shape, strict=True)
    )
    return row_weights @ mesh.astype("f4") @ column_weights.T
