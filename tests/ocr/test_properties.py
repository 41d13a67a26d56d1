import math
from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.documents.glyphs import Glyph
from pipeline.ocr import geometry
from pipeline.ocr.layer import join_glyphs
from pipeline.ocr.recogniser import batches, best_path

sides = st.floats(1, 5000)


@given(sides, sides, st.floats(-math.pi, math.pi))
def test_the_upright_frame_just_holds_the_page(width, height, angle):
    matrix, across, down = geometry.upright_frame(width, height, angle)
    outline = geometry.apply(matrix, geometry.corners([(0, 0, width, height)])[0])
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [(0, 0), (across, down)], atol=1e-5)
    assert math.isclose(geometry.angle_of(matrix @ geometry.turn(angle)), 0, abs_tol=1e-9)


@given(st.lists(st.integers(8, 3200)))
def test_each_line_is_in_one_batch_that_fits_it(widths):
    found = list(batches(widths))
    assert sorted(i for batch, _ in found for i in batch) == list(range(len(widths)))
    assert all(0 <= width - widths[i] < 128 for batch, width in found for i in batch)


@given(st.lists(st.sampled_from("_ab "), min_size=1))
def test_best_path_collapses_repeats_and_spaces(frames):
    classes, centres, _ = best_path(np.eye(4, dtype=np.float32)[["_ab ".index(frame) for frame in frames]])
    expected = "".join(frame for frame, _ in groupby(frames)).replace("_", "")
    assert "".join("_ab "[index] for index in classes) == " ".join(expected.split())
    assert (np.diff(centres) > 0).all()


@given(st.permutations([range(5), range(6, 9), range(10, 12), range(13, 16), range(22, 27), range(27, 30)]))
def test_lines_do_not_depend_on_drawing_order(order):
    text = "Total due in May      1,234.50"
    glyphs = [Glyph(text[i], 0, 6 * i, 6 * i + 6, 20, 10, False) for piece in order for i in piece]
    lines = join_glyphs(glyphs)
    assert [line.text for line in lines] == ["Total due in May", "1,234.50"]
    assert lines[1].edges == tuple(range(132, 181, 6))
