import random

import pytest

from netbrew import Document, NetbrewError
from netbrew.analysis.net import analyse
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.rewiring import Rewiring


def layer(name, kind, bottoms="", tops="", more=""):
    lines = [f'name: "{name}"', f'type: "{kind}"']
    lines += [f'bottom: "{blob}"' for blob in bottoms.split()]
    lines += [f'top: "{blob}"' for blob in tops.split()] + [more] * bool(more)
    return "layer {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


NET = (
    "# heading\n"
    + 'name: "net"\n'
    + layer("data", "Data", "", "data label", "include { phase: TRAIN }")
    + layer("data", "Data", "", "data label", "include { phase: TEST }")
    + "# about a\n"
    + layer("a", "Convolution", "data", "a")
    + layer("a_bn", "BatchNorm", "a", "a")
    + layer("a_relu", "ReLU", "a", "a")
    + layer("b", "Forked", "a", "b", "fork_param { depth: 3 }  # kept")
    + layer("b_relu", "ReLU", "b", "b")
    + layer("sum", "Eltwise", "a b", "sum", "eltwise_param { coeff: 1 coeff: -1 }")
    + layer("accuracy", "Accuracy", "sum label", "accuracy", "include { phase: TEST }")
    + layer("loss", "SoftmaxWithLoss", "sum label", "loss")
)


@pytest.fixture
def net():
    return Document(NET)


def ends(document, name):
    param = next(each.param for each in document.definition().layers if each.param.name == name)
    return list(param.bottom), list(param.top)


def names(document):
    return [each.param.name for each in document.definition().layers]


def wires(document, phase):
    """{(reader, bottom): (producer, top)}, as analysis finds them; and checks Caffe's rules."""
    analysis = analyse(document.definition(), phase)
    found, made = {}, set()
    for report in analysis.layers:
        for slot, source in enumerate(report.sources):
            if source is not None:
                found[report.name, slot] = (analysis.layers[source.position].name, source.top)
        for slot, name in enumerate(report.param.top):
            if report.is_in_place(slot):
                assert len(analysis.readers.get(report.sources[slot], [report])) == 1
            else:
                assert name not in made
            made.add(name)
    return found


def test_connecting_changes_one_line(net):
    net.connect("data", "b")
    assert net.text == NET.replace('"Forked"\n  bottom: "a"', '"Forked"\n  bottom: "data"')


def test_connecting_to_a_later_layer_moves_it_up_with_its_comment(net):
    net.add_layers(layer("pool", "Pooling", "data", "pool"))
    net.connect("pool", "a")
    assert names(net)[:4] == ["data", "data", "pool", "a"]
    assert '# about a\nlayer {\n  name: "a"' in net.text


def test_tapping_an_in_place_chain_takes_the_next_layer_out_of_place(net):
    net.connect("a_bn", "b")
    assert ends(net, "a_relu") == (["a"], ["a_relu"])
    assert ends(net, "sum")[0] == ["a_relu", "b"]


@pytest.mark.parametrize(
    ("source", "reader", "reason"),
    [("sum", "a", "loop"), ("a", "a", "its own top"), ("nothing", "a", "no layer named")],
)
def test_a_wire_that_cannot_be_is_refused_and_changes_nothing(net, source, reader, reason):
    with pytest.raises(NetbrewError, match=reason):
        net.connect(source, reader)
    assert net.text == NET


def test_layers_of_different_phases_cannot_be_connected(net):
    net.add_layers(layer("log", "Silence", more="include { phase: TRAIN }"))
    with pytest.raises(NetbrewError, match="never in the same phase"):
        net.connect("accuracy", "log")


def test_a_disconnected_bottom_keeps_the_place_of_later_ones(net):
    net.disconnect("loss", 0)
    assert ends(net, "loss")[0] == ["", "label"]
    net.connect("sum", "loss")
    assert net.text == NET
    net.disconnect("loss", 0)
    net.disconnect("loss", 1)
    assert ends(net, "loss")[0] == []


def test_coefficients_follow_their_bottoms(net):
    net.connect("data", "sum", bottom=2)
    assert list(net.definition().layers[7].param.eltwise_param.coeff) == [1, -1, 1]
    net.disconnect("sum", 2)
    assert net.text == NET


def test_deleting_heals_without_overwriting_a_shared_blob(net):
    net.delete_layer("b")
    assert ends(net, "b_relu") == (["a"], ["b_relu"])
    assert ends(net, "sum")[0] == ["a", "b_relu"]


def test_deleting_without_healing_leaves_readers_open(net):
    net.delete_layer("sum", heal=False)
    assert ends(net, "loss")[0] == ends(net, "accuracy")[0] == ["", "label"]


def test_deleting_one_data_layer_leaves_the_other_phase_wired(net):
    net.delete_layer(0)
    assert wires(net, TEST) == wires(Document(NET), TEST)


def test_inserting_on_one_wire_leaves_the_others(net):
    net.add_layers(layer("scale", "Power", "", "scale"))
    net.insert_before("scale", "loss")
    assert ends(net, "scale")[0] == ends(net, "accuracy")[0][:1] == ["sum"]
    assert ends(net, "loss")[0] == ["scale", "label"]


def test_in_place_off_and_on_again_restores_the_text(net):
    net.set_in_place("a_bn", False)
    assert ends(net, "a_relu") == (["a_bn"], ["a_bn"])
    net.set_in_place("a_bn")
    assert net.text == NET


def test_in_place_is_refused_on_a_blob_that_others_read(net):
    with pytest.raises(NetbrewError, match='"sum" reads too'):
        net.set_in_place("b")


def test_a_layer_of_one_phase_stays_in_place(net):
    net.set_field("a_relu", "include[0].phase", "TRAIN")
    with pytest.raises(NetbrewError, match="left out of some phases"):
        net.set_in_place("a_relu", False)
    net.add_layers(layer("tap", "Silence"))
    net.connect("a_bn", "tap")
    assert wires(net, TRAIN)["tap", 0] == ("a_relu", 0)
    assert wires(net, TEST)["tap", 0] == ("a_bn", 0)


def test_renaming_reaches_both_phases(net):
    net.rename_layer("data", "digits")
    net.rename_blob("label", "class")
    assert names(net)[:2] == ["digits", "digits"]
    assert "label" not in net.text
    for rename, old in ((net.rename_layer, "b"), (net.rename_blob, "b")):
        with pytest.raises(NetbrewError, match="Another"):
            rename(old, "sum")


def test_copies_get_new_names_and_are_wired_like_the_originals(net):
    assert net.duplicate_layers("b", "b_relu") == ["b2", "b_relu2"]
    assert ends(net, "b2") == (["a"], ["b2"])
    assert ends(net, "b_relu2") == (["b2"], ["b2"])
    assert net.text.count("fork_param { depth: 3 }  # kept") == 2


def test_a_copy_of_an_in_place_layer_overwrites_nothing(net):
    net.duplicate_layers("a_relu")
    assert ends(net, "a_relu2") == (["a"], ["a_relu2"])


def test_a_whole_net_can_be_pasted_into_itself(net):
    net.add_layers(NET)
    for phase in (TRAIN, TEST):
        assert len(wires(net, phase)) == 2 * len(wires(Document(NET), phase))


def test_an_old_net_is_rewired_in_its_own_format():
    old = Document(
        'input: "x"\r\ninput_dim: 1 input_dim: 1 input_dim: 8 input_dim: 8\r\n'
        'layers { name: "a" type: RELU bottom: "x" top: "a" }\r\n'
        'layers { name: "b" type: TANH bottom: "a" top: "b" }\r\n'
    )
    old.connect("x", "b")
    old.connect("b", "a")
    old.rename_blob("x", "image")
    old.duplicate_layers("a")
    assert old.is_legacy and old.text.count("\n") == old.text.count("\r\n")
    assert wires(old, TEST) == {("b", 0): ("input", 0), ("a", 0): ("b", 0), ("a2", 0): ("b", 0)}


def test_layers_of_a_stage_are_rewired_too():
    staged = Document(NET + layer("prob", "Softmax", "sum", "prob", 'include { stage: "deploy" }'))
    staged.set_in_place("sum", False)
    staged.delete_layer("sum")
    assert ends(staged, "prob")[0] == ["a"]


def test_broken_text_and_solvers_are_refused():
    with pytest.raises(NetbrewError, match="syntax error"):
        Document(NET + "layer {").connect("a", "b")
    with pytest.raises(NetbrewError, match="solver"):
        Document("base_lr: 0.1").add_layers(NET)


@pytest.mark.parametrize("seed", range(25))
def test_each_random_edit_changes_exactly_the_wires_that_it_should(seed):
    rng, net, done = random.Random(seed), Document(NET), 0
    for step in range(30):
        before, text = {phase: wires(net, phase) for phase in (TRAIN, TEST)}, net.text
        pool = [name for name in names(net) if name not in ("data", "accuracy")]
        name, other = rng.choice(pool), rng.choice([*pool, "data"])
        slot = rng.randrange(len(ends(net, name)[0]) + 1)
        kind = rng.choice(["connect"] * 3 + ["disconnect", "delete", "in place", "add", "insert"])
        try:
            if kind == "connect":
                net.connect(other, name, bottom=slot)
            elif kind == "disconnect":
                net.disconnect(name, slot)
            elif kind == "delete" and len(pool) > 3:
                net.delete_layer(name)
            elif kind == "in place":
                net.set_in_place(name, rng.random() < 0.7)
            elif kind == "insert":
                with net.all_or_nothing():
                    net.add_layers(layer(f"new{step}", "ReLU", "", f"new{step}"))
                    net.insert_before(f"new{step}", name, bottom=slot)
            else:
                kind = "add"
                net.add_layers(layer(f"new{step}", "ReLU", "", "a"))
        except NetbrewError:
            assert net.text == text
            continue
        done += 1
        for phase, expected in before.items():
            if kind == "connect":
                expected[name, slot] = (other, 0)
            elif kind == "disconnect":
                expected.pop((name, slot), None)
            elif kind == "insert":
                expected[f"new{step}", 0] = expected[name, slot]
                expected[name, slot] = (f"new{step}", 0)
            elif kind == "delete":
                feed = expected.get((name, 0))
                healed = {to: feed if at == (name, 0) else at for to, at in expected.items()}
                expected = {to: at for to, at in healed.items() if at and to[0] != name}
            assert wires(net, phase) == expected, (kind, name, other, slot, text)
    assert done >= 10


@pytest.mark.parametrize("seed", range(30))
def test_deleting_layers_together_is_like_deleting_them_in_turn(seed):
    rng, together, in_turn = random.Random(seed), Document(NET), Document(NET)
    doomed, heal = rng.sample(range(10), rng.randrange(2, 11)), seed % 3 > 0
    Rewiring(together).delete(doomed, heal=heal)
    for index in sorted(doomed, reverse=True):
        in_turn.delete_layer(index, heal=heal)
    assert together.text == in_turn.text
