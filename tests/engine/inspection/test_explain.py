import numpy as np
import pytest

from netbrew.inspection.explain import explain, is_explained
from netbrew.inspection.explain.terms import worked
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.indices import index_at
from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net
from tests.engine.inspection.helpers import CASES, LAYERS, NET, captured, captured_case, load_case
from tests.engine.layers.cases import CASES as LAYER_CASES
from tests.engine.layers.cases import UNEXPLAINED, lacking

EXPLAINED = {name.lower() for name in layer_types() if is_explained(name)}
NAMES = sorted(
    path.stem for path in CASES.glob("layer-*.prototxt") if path.stem.split("-")[1] in EXPLAINED
)


def assert_terms_add_up(layer):
    for number, top in enumerate(
        layer.tops if layer.info.type == "Convolution" else layer.tops[:1]
    ):
        reach = max(float(np.abs(top.data).max()), 0.01)
        for offset in {*np.linspace(0, top.data.size - 1, 12).astype(int)}:
            index = index_at(offset, top.shape)
            total = sum(term.value for term in explain(layer, number, index).terms)
            assert total == pytest.approx(top.data[index], abs=1e-4 * reach), index


def test_every_type_that_computes_is_explained():
    computing = (name for name, kind in layer_types().items() if kind.category is not Category.DATA)
    missing = {name for name in computing if not is_explained(name)}
    assert missing == lacking(UNEXPLAINED), "Explain the type, or add it to LACKING in cases.py"


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in LAYER_CASES
        if is_explained(case.type)
        and not (case.like_caffe and list(CASES.glob(f"layer-{case.type.lower()}[-.]*")))
    ],
    ids=str,
)
def test_the_terms_add_up_for_what_caffe_lacks(case):
    assert_terms_add_up(captured_case(case))


@pytest.mark.parametrize("name", NAMES)
def test_the_terms_add_up_to_the_value(name):
    assert_terms_add_up(captured(load_case(name)[0], "subject").layer)


@pytest.mark.parametrize("name", LAYERS[1:])
def test_the_terms_add_up_in_a_net_that_works_in_place(name):
    assert_terms_add_up(captured(first_pass(parse_net(NET), TRAIN, ""), name).layer)


def test_a_convolution_shows_its_patch_kernel_and_products():
    layer = captured(first_pass(parse_net(NET), TRAIN, ""), "branch").layer
    found = explain(layer, 0, (1, 2, 0, 6))
    patch, kernel, products = found.grids
    channel = int(patch.title.split()[-1])
    assert patch.padding.tolist() == [[True] * 3, [False, False, True], [False, False, True]]
    assert np.array_equal(patch.values[1:, :2], layer.bottoms[0].data[1, channel, :2, 5:])
    assert np.array_equal(kernel.values, layer.params[0].data[2, channel])
    assert found.terms[channel].value == pytest.approx(products.values.sum())
    assert found.terms[-1].label == "bias"


def test_an_inner_product_lists_its_largest_terms_first():
    layer = captured(first_pass(parse_net(NET), TRAIN, ""), "scores").layer
    *named, rest, _bias = explain(layer, 0, (0, 1)).terms
    products = layer.bottoms[0].data[0].ravel() * layer.params[0].data[1]
    assert [abs(term.value) for term in named] == pytest.approx(np.sort(abs(products))[::-1][:6])
    assert rest.label == "58 smaller products"


def test_negative_numbers_get_brackets_after_an_operator():
    assert worked("max(0, {}) + {} × {}", -1, -2, 3) == "max(0, −1) + (−2) × 3"
