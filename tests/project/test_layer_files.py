"""Reading of images and drawings as reference layers."""

import ezdxf
import numpy as np
import pytest
import rasterio

from tests.layer_files import make_quadrants, to_grid, write_geotiff
from trackfit_gui.formats.ambiguity import Ambiguous, ImportOptions
from trackfit_gui.formats.rasters import resample_raster
from trackfit_gui.model import Pin, Progress, TrackFitError
from trackfit_gui.project import Project, edits
from trackfit_gui.project.layer_files import load_layer

CRS, CENTRE = "EPSG:25832", (500_000.0, 5_200_000.0)


def load_with_crs(path, crs=CRS):
    return load_layer(path, lambda *_: ImportOptions(crs=crs), Progress())


def render_image(path, half_width_m=2.0, size_px=4):
    offsets_m = np.array([-half_width_m, half_width_m])
    mesh = complex(*CENTRE) + offsets_m - 1j * offsets_m[:, None]
    return resample_raster(load_with_crs(path).raster, mesh, (size_px, size_px))


def test_16_bit_image_is_stretched_and_no_data_is_transparent(tmp_path):
    values = np.tile(np.array([0, 1000, 2000, 3000], np.uint16), (1, 4, 1))
    row = render_image(write_geotiff(tmp_path / "a.tif", values, CRS, CENTRE, nodata=0))[0]
    assert row[:, 3].tolist() == [0, 255, 255, 255]
    assert row[1:, :3].tolist() == [[0] * 3, [127] * 3, [255] * 3]


def test_palette_image_has_its_colours(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", np.ones((1, 4, 4), np.uint8), CRS, CENTRE, photometric="palette")
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {1: (10, 20, 30, 255)})
    image = render_image(path, 4.0, 8)
    assert (image[2:6, 2:6] == (10, 20, 30, 255)).all()
    assert np.count_nonzero(image[..., 3]) == 16


def test_small_scale_reads_overview_and_large_scale_reads_pixels(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", np.full((1, 512, 512), 50, np.uint8), CRS, CENTRE, tiled=True)
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([4])
        dataset.write(np.full((1, 512, 512), 200, np.uint8))
    assert (render_image(path, 256.0, 64)[0, 0, 0], render_image(path)[0, 0, 0]) == (50, 200)


@pytest.mark.filterwarnings("ignore:.*geotransform")
def test_world_file_needs_coordinate_system_and_plain_tiff_is_rejected(tmp_path):
    with rasterio.open(path := tmp_path / "a.tif", "w", "GTiff", 4, 4, 3, dtype="uint8") as dataset:
        dataset.write(make_quadrants(4))
    with pytest.raises(TrackFitError, match="not georeferenced"):
        load_with_crs(path)
    # Rotated by 90°, so that the first row runs south along the eastern edge.
    path.with_suffix(".tfw").write_text(f"0\n-1\n-1\n0\n{CENTRE[0] + 1.5}\n{CENTRE[1] + 1.5}\n")
    with pytest.raises(Ambiguous, match="does not specify a coordinate system"):
        load_layer(path, None, Progress())
    assert (render_image(path)[..., :3] == np.rot90(make_quadrants(4).transpose(1, 2, 0), -1)).all()


def test_truncated_image_is_rejected(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", make_quadrants(), CRS, CENTRE)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(TrackFitError, match="cannot be read"):
        render_image(path)


def test_drawing_expands_blocks_and_arcs_and_omits_hidden_layers(tmp_path):
    document = ezdxf.new()
    document.layers.add("Hidden").off()
    document.blocks.new("Mast").add_lwpolyline([(-300, 0, 1), (300, 0, 0)], "xyb")
    modelspace = document.modelspace()
    modelspace.add_blockref("Mast", CENTRE, {"xscale": 2, "yscale": 2}).add_attrib("ID", "M 12", CENTRE)
    modelspace.add_line((0, 0), (1, 1), {"layer": "Hidden"})
    document.saveas(path := tmp_path / "site.dxf")
    with pytest.raises(Ambiguous):
        load_layer(path, None, Progress())
    layer = load_with_crs(path)
    x, y = to_grid(CRS, *(values[np.isfinite(values)] for values in layer.lines[0]))
    assert np.hypot(x - CENTRE[0], y - CENTRE[1]) == pytest.approx(600, abs=1e-3)
    assert y.min() == pytest.approx(CENTRE[1] - 600, abs=0.01)
    assert layer.texts.texts == ("M 12",)


@pytest.mark.parametrize(("block_name", "expected_error"), [("Loop", "nesting of blocks"), ("Undefined", "no visible")])
def test_drawing_with_invalid_block_is_rejected(tmp_path, block_name, expected_error):
    document = ezdxf.new()
    document.blocks.new("Loop").add_blockref("Loop", (0, 0))
    document.modelspace().add_blockref(block_name, CENTRE)
    document.saveas(path := tmp_path / "site.dxf")
    with pytest.raises(TrackFitError, match=expected_error):
        load_with_crs(path)


def test_layer_follows_datum_transformation_of_project(tmp_path):
    document = ezdxf.new()
    document.modelspace().add_point((530_000, 180_000))
    document.saveas(path := tmp_path / "site.dxf")
    project = Project(pins=(Pin(name="A", lat=51.5, lon=-0.13),), layers=(load_with_crs(path, "EPSG:27700"),))
    (layer,) = edits.set_coordinate_system(project, "EPSG:27700", "EPSG:1195").layers
    assert layer.coordinate_system.transformation == "EPSG:1195"
    assert 1e-5 < np.abs(np.subtract(layer.compute_corners(), project.layers[0].compute_corners())).max() < 1e-3


@pytest.mark.parametrize("changes", [{"opacity": 1.5}, {"colour": "red"}])
def test_invalid_style_is_rejected(changes):
    with pytest.raises(TrackFitError, match="opacity must be"):
        edits.change_layer(edits.add_layer(Project(), "Road", []), "Road", **changes)
