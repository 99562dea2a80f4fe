"""GeoTIFF images around a known point."""

import numpy as np
import rasterio
from pyproj import Transformer

RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)


def to_grid(crs, lat, lon):
    return Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(lon, lat)


def make_quadrants(size_px=400):
    """Return RGB bands whose quadrants are red, green, blue and yellow, in reading order."""
    colours = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8)
    return colours.repeat(size_px // 2, 0).repeat(size_px // 2, 1).transpose(2, 0, 1)


def write_geotiff(path, bands, crs, centre_xy, pixel_size=1.0, **options):
    band_count, height, width = bands.shape
    west, north = centre_xy[0] - pixel_size * width / 2, centre_xy[1] + pixel_size * height / 2
    transform = rasterio.Affine(pixel_size, 0, west, 0, -pixel_size, north)
    with rasterio.open(
        path, "w", "GTiff", width, height, band_count, crs, transform, bands.dtype, **options
    ) as dataset:
        dataset.write(bands)
    return path
