from pathlib import Path

from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.document import Document
from netbrew.prototxt.file_fields import LAYER_FIELDS, files_in, respell, spelled


def paths_under(message):
    endings = ("source", "_file", "_folder", "_directory", "file_name")
    for block in (field for field in message.fields if field.message_type):
        yield from paths_under(block.message_type)
        for field in block.message_type.fields:
            if field.type == field.TYPE_STRING and field.name.endswith(endings):
                yield f"{block.name}.{field.name}"


def test_every_field_that_looks_like_a_path_is_in_the_table():
    found = set(paths_under(LayerParameter.DESCRIPTOR))
    assert found == set(LAYER_FIELDS)


def test_paths_are_relative_only_beneath_the_folder_and_a_prefix_keeps_its_slash():
    folder = Path("/p")
    assert spelled(Path("/p/a/../b/db"), "data_param.source", folder) == "b/db"
    assert spelled(Path("/p/../q/db"), "data_param.source", folder) == "/q/db"
    assert spelled(Path("/p/photos"), "image_data_param.root_folder", folder) == "photos/"


def test_a_solver_names_weights_test_nets_and_the_data_of_a_net_inside_it():
    solver = Document(
        'weights: "a, b" test_net: "t" snapshot_prefix: "out"\n'
        'train_net_param { layer { type: "InfogainLoss" infogain_loss_param { source: "h" } } }',
        "solver",
    )
    respell(solver, lambda named: f"new/{named.written}")
    assert [each.written for each in files_in(solver)] == ["new/a", "new/b", "new/t", "new/h"]
    assert solver.get_field(None, "snapshot_prefix") == "out"
