import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from netbrew.analysis.learning_rate import POLICIES
from netbrew.analysis.solver_settings import SOLVER_TYPES
from netbrew.proto import caffe_pb2
from netbrew.prototxt import schema


@pytest.mark.slow  # protoc is among the tools, which the default tests do without
def test_the_generated_module_agrees_with_the_schema(tmp_path):
    root, out = Path(caffe_pb2.__file__).parents[2], tmp_path / "schema.bin"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", f"--descriptor_set_out={out}"]
    subprocess.run([*protoc, root / "netbrew/proto/caffe.proto"], check=True, timeout=120)
    compiled = FileDescriptorSet.FromString(out.read_bytes()).file[0]
    for message in compiled.message_type:
        for field in message.field:
            field.ClearField("json_name")
    assert compiled == FileDescriptorProto.FromString(caffe_pb2.DESCRIPTOR.serialized_pb)


def test_every_message_field_and_enum_value_is_explained():
    for message in caffe_pb2.DESCRIPTOR.message_types_by_name.values():
        for item in [message, *message.fields, *message.enum_types]:
            assert schema.describe(item).endswith("."), item.full_name
        for field in message.fields:
            assert all(schema.choices(field).values()), field.full_name


def test_choices_are_those_that_the_engine_takes():
    solver = caffe_pb2.SolverParameter.DESCRIPTOR
    assert set(schema.choices(schema.field_at(solver, "lr_policy"))) == set(POLICIES)
    assert set(schema.choices(schema.field_at(solver, "type"))) == set(SOLVER_TYPES)
    assert set(schema.UPDATE_RULE_FIELDS) == set(SOLVER_TYPES)


def test_paths_lead_to_fields():
    layer = caffe_pb2.LayerParameter.DESCRIPTOR
    assert "freezes" in schema.describe(schema.field_at(layer, "param[1].lr_mult"))
    assert schema.field_at(layer, "name.length") is None
    assert schema.field_at(layer, "reorg_param.order") is None
