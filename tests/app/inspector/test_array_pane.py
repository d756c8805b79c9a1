import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from netbrew_app.inspector import painting
from netbrew_app.inspector.array_pane import ArrayPane, Shown
from netbrew_app.inspector.colour_scale import NON_FINITE
from tests.app.inspector.helpers import PATIENCE, click, hover


@pytest.fixture
def show(qtbot):
    pane = ArrayPane()
    qtbot.addWidget(pane)
    pane.resize(420, 420)
    pane.show()
    pane.said = []
    pane.read.connect(pane.said.append)

    def show(values, **options):
        pane.show_array(Shown("data", np.asarray(values, np.float32), **options))
        QApplication.processEvents()
        return pane

    return show


def counting(*shape):
    return np.arange(np.prod(shape)).reshape(shape)


def colour_at(view, index):
    """Off the centre, where a number may be."""
    point = view.centre_of(index) - QPointF(0.4, 0.4) * view.tiling().down.cell
    return view.grab().toImage().pixelColor(int(point.x()), int(point.y()))


@pytest.mark.parametrize(
    ("shape", "sample", "index"),
    [
        ((2, 7, 5, 6), 1, (1, 6, 4, 2)),
        ((6, 4, 3, 3), None, (5, 2, 1, 0)),
        ((3, 40, 30), 2, (2, 39, 7)),
        ((20, 30), None, (7, 29)),
        ((8, 6, 1, 1), None, (7, 4, 0, 0)),
    ],
)
def test_each_cell_has_its_values_colour_and_read_out(show, shape, sample, index):
    values = counting(*shape)
    pane = show(values, sample=sample)
    assert colour_at(pane.mosaic, index) == pane.mosaic.scale.colour(values[index])
    hover(pane.mosaic, index)
    assert pane.said[-1].endswith(f"{index}   offset {values[index]:,}   data = {values[index]}")


def test_three_channels_are_blue_green_and_red(show):
    values = np.zeros((1, 3, 20, 20))
    values[0, 0, 0, 0] = values[0, 2, 1, 1] = 1
    view = show(values, sample=0, colour=True).mosaic
    assert colour_at(view, (0, 0, 0, 0)).getRgb()[:3] == (0, 0, 254)
    assert colour_at(view, (0, 0, 1, 1)).getRgb()[:3] == (254, 0, 0)


def test_rows_as_long_as_the_image_are_folded_into_images(show):
    pane = show(counting(10, 3 * 8 * 6), image=(3, 8, 6), colour=True)
    assert (pane.mosaic.picture.tiles, pane.mosaic.picture.plane) == (10, (8, 6))
    hover(pane.mosaic, (2, 7))
    assert pane.said[-1] == "(2, 7)   offset 295   data = 295, 343, 391"


def test_more_than_four_axes_are_sliced(show):
    values = counting(2, 2, 4, 3, 3)
    pane = show(values, sample=1)
    pane.slices[0].setValue(3)
    assert np.array_equal(pane.mosaic.picture.shown, values[1, :, 3])


def test_scores_are_bars_with_class_names(show, qtbot):
    pane = show([[0, 0, 0], [1, 5, -2]], sample=1, names=["a", "b", "c"], truth=1)
    assert pane.view is pane.bars and pane.bars.names == ["a", "b", "c"]
    with qtbot.waitSignal(pane.picked) as picked:
        click(pane.bars, (1, 2))
    assert picked.args == [(1, 2)]


def test_of_a_thousand_classes_the_largest_are_named(show):
    bars = show(counting(1, 1000), sample=0, names=[f"c{n}" for n in range(1000)]).bars
    assert bars.rows()[:3] == [999, 998, 997]


def test_a_spike_in_a_long_vector_is_drawn(show):
    values = np.zeros(9216)
    values[4001] = 1
    bars = show(values).bars
    image = bars.grab().toImage()
    assert len({image.pixel(x, 10) for x in range(bars.width())}) == 2


def test_the_wheel_zooms_to_numbers_around_the_cursor(show):
    index = (0, 13, 20, 7)
    view = show(counting(1, 20, 24, 24), sample=0).mosaic
    point = view.centre_of(index)
    for _ in range(8):
        turn = QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, Qt.KeyboardModifier(0)
        event = QWheelEvent(point, point, *turn, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(view, event)
    assert view.tiling().down.cell >= painting.NUMBERS_FROM and view.pointed == index
    image, centre = view.grab().toImage(), view.centre_of(index).toPoint()
    assert len({image.pixel(centre.x() + x, centre.y()) for x in range(-10, 10)}) > 2


def test_dragging_pans_and_picks_nothing(show, qtbot):
    pane = show(counting(100, 100))
    view = pane.mosaic
    qtbot.keyClicks(view, "+++")
    before = view.centre_of((50, 50))
    with qtbot.assertNotEmitted(pane.picked):
        qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(100, 100))
        qtbot.mouseMove(view, QPoint(160, 130))
        qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(160, 130))
    assert (view.centre_of((50, 50)) - before).toPoint() == QPoint(60, 30)


def test_the_keyboard_reaches_any_value(show, qtbot):
    pane = show(counting(1, 2, 2, 2), sample=0)
    for key in (Qt.Key.Key_Right,) * 3 + (Qt.Key.Key_Down,):
        qtbot.keyClick(pane.mosaic, key)
    with qtbot.waitSignal(pane.picked) as picked:
        qtbot.keyClick(pane.mosaic, Qt.Key.Key_Return)
    assert picked.args == [(0, 1, 1, 0)]


def test_an_all_zero_blob_is_one_colour(show):
    pane = show(np.zeros((1, 4, 8, 8)), sample=0, signed=True)
    assert colour_at(pane.mosaic, (0, 2, 3, 3)) == pane.mosaic.scale.colour(0)
    assert pane.statistics.figures["zeros"] == "100%" and pane.mosaic.scale.high > 0


def test_a_scalar_is_written_as_a_number(show):
    pane = show(2.5, sample=3)
    assert pane.view is pane.number
    hover(pane.number, ())
    assert pane.said[-1] == "data = 2.5"


def test_non_finite_values_stand_out_and_spoil_no_scale(show):
    pane = show([[1, np.nan], [-np.inf, 3]])
    assert colour_at(pane.mosaic, (0, 1)) == colour_at(pane.mosaic, (1, 0)) == NON_FINITE
    assert pane.mosaic.scale.high == 3 and pane.statistics.figures["non-finite"] == "2"


@pytest.mark.parametrize(
    "shape", [(), (1,), (5,), (700,), (0, 3), (2, 3, 4, 4), (1,) * 7, (1, 9000, 2)]
)
@pytest.mark.parametrize("value", [0, np.nan, np.inf, -3e38, 1e-45])
def test_odd_blobs_draw(show, shape, value):
    pane = show(np.full(shape, value), sample=0, colour=True)
    assert not pane.grab().isNull() and pane.hint.isVisible() == (0 in shape)


@pytest.mark.parametrize(("shape", "sample"), [((1, 64, 224, 224), 0), ((4096, 9216), None)])
def test_a_huge_array_is_drawn_first_and_summarised_off_the_gui_thread(qtbot, show, shape, sample):
    values = np.zeros(shape, np.float32)
    values.flat[12346] = 7
    pane = show([0])
    pane.show_array(Shown("data", values, sample=sample))
    assert pane.mosaic.picture.shown.base is values and not pane.statistics.figures
    qtbot.waitUntil(lambda: pane.statistics.figures.get("max") == "7", timeout=PATIENCE)
