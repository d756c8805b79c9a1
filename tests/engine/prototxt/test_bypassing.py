import numpy as np
import pytest

import netbrew
from netbrew import Document, NetbrewError
from netbrew.analysis.net import analyse
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt import snippets
from netbrew.prototxt.bulk import set_in_layers
from netbrew.prototxt.bypassing import bypass, bypassed_types, restore

NET = """\
layer { name: "x" type: "Input" top: "x" input_param { shape { dim: 1 dim: 3 } } }
layer {
  name: "fc"  # why
  type: "InnerProduct" bottom: "x" top: "fc"

  param { lr_mult: 2 }
  inner_product_param { num_output: 3 weight_filler { type: "xavier" } }
}
layer { name: "squash" type: "Sigmoid" bottom: "fc" top: "fc" }
layer { name: "drop" type: "Dropout" bottom: "fc" top: "fc" include { phase: TRAIN } }
layer { name: "sum" type: "Eltwise" bottom: "fc" bottom: "x" top: "sum" loss_weight: 1 }
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_bypassing_and_restoring_give_back_the_same_text(newline):
    net = Document(NET.replace("\n", newline))
    bypass(net, [1, 3])
    assert bypassed_types(net) == {1: "InnerProduct", 3: "Dropout"}
    assert net.get_field(3, "include") == [{"phase": "TRAIN"}]
    assert not analyse(net.definition(), TRAIN).problems
    restore(net, [1, 3])
    assert net.text == NET.replace("\n", newline)


def test_bypassed_layers_pass_values_on_unchanged(tmp_path):
    document = Document(NET)
    bypass(document, [1, 2])
    document.save(tmp_path / "net.prototxt")
    values = np.array([[-2, 0, 3]], np.float32)
    assert np.array_equal(
        netbrew.Net(document.path, netbrew.TEST).forward(x=values)["sum"], 2 * values
    )


def test_a_layer_comes_back_with_the_wires_that_its_stand_in_has_now():
    net = Document(NET)
    bypass(net, [1])
    net.rename_blob("fc", "hidden")
    restore(net, [1])
    assert net.get_field("fc", "top") == ["hidden"]


def test_a_refusal_for_one_layer_changes_none():
    net = Document(NET)
    with pytest.raises(NetbrewError, match="with a bottom"):
        bypass(net, [0, 1])
    with pytest.raises(NetbrewError):
        set_in_layers(net, [1, 2], "inner_product_param.num_output", "many")
    assert net.text == NET


def test_a_field_is_set_in_layers_that_are_written_as_a_list():
    net = Document('layer: [{ name: "a" }, { name: "b" }]')
    set_in_layers(net, [0, 1], "type", "ReLU")
    assert [net.get_field(name, "type") for name in "ab"] == ["ReLU", "ReLU"]


@pytest.mark.parametrize("name", ["mine", "../up", "a/b: 100%", "блок"])
def test_a_saved_block_stays_in_its_folder_and_opens_every_bottom_on_its_input(name):
    snippets.save_block(name, NET.partition("\n")[2])
    path = snippets.saved_blocks()[name]
    block = Document.open(path)
    assert path.parent == snippets.blocks_folder() and "# why" in block.text
    assert [block.get_field(layer, "bottom") for layer in ("fc", "sum")] == [[""], ["fc", ""]]
