"""Any value in any field of a net or solver gives a result or a deliberate error."""

import random
from contextlib import closing, suppress
from pathlib import Path

import pytest
from google.protobuf import text_format

import netbrew
from netbrew.layers.fillers import FILLER_TYPES
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, SolverParameter
from netbrew_app.cli import main

CASES = Path(__file__).parents[2] / "conformance" / "cases"
WHOLE = [0, 0, 1, 1, 2, 3, -1, -2, 7, 33, 10**8, 2**31 - 1, 2**32 - 1, -(2**31), 2**62]
REAL = [0, 1, -1, 2, 1e-45, 3e38, -3e38, float("nan"), float("inf"), -float("inf")]
WORDS = ["", ".", "a\0b", "x" * 300, "é/\n", "data", "label", "Adam", *FILLER_TYPES]
REPEATS = {"iter_size", "test_iter"}  # a large count of these is sound, and takes its time
COMMON = ("bottom", "top", "loss_weight", "param", "propagate_down", "type", "name")


def choose_field(message, dice):
    fields = message.DESCRIPTOR.fields_by_name
    if isinstance(message, NetParameter) and message.layer:
        return fields["layer"]
    if isinstance(message, LayerParameter):
        kind = layer_types().get(message.type)
        return fields[dice.choice(COMMON + 6 * (kind.param_fields if kind else ()))]
    given = [field for field, _ in message.ListFields()]
    return dice.choice(given if given and dice.random() < 0.4 else list(fields.values()))


def choices(field):
    if field.enum_type:
        return [value.number for value in field.enum_type.values]
    if field.full_name.endswith("LayerParameter.type"):
        return sorted(layer_types())
    by_type = {field.CPPTYPE_FLOAT: REAL, field.CPPTYPE_BOOL: [0, 1], field.CPPTYPE_STRING: WORDS}
    return by_type.get(field.cpp_type, [-1, 0, 2] if field.name in REPEATS else WHOLE)


def mutate(message, dice):
    field = choose_field(message, dice)
    held = getattr(message, field.name)
    if field.message_type:
        if field.is_repeated:
            held = dice.choice(held) if held else held.add()
        mutate(held, dice)
        return
    value = dice.choice(choices(field))
    with suppress(ValueError, TypeError):  # beyond the field's own type
        if not field.is_repeated:
            setattr(message, field.name, value)
        elif held and dice.random() < 0.7:
            held[dice.randrange(len(held))] = value
        else:
            held.append(value)


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("layer-*", 120),
        ("net-*", 30),
        ("solver-*", 50),
        pytest.param("[lns]*", 3000, marks=pytest.mark.slow),
    ],
)
def test_mutated_fields_give_a_result_or_a_refusal(tmp_path, monkeypatch, pattern, count):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("netbrew.analysis.memory.free_memory", lambda: 10**7)
    dice, ran = random.Random(pattern), 0
    for case in dice.choices(sorted(CASES.glob(f"{pattern}.prototxt")), k=count):
        text = case.read_text("utf-8")
        message = SolverParameter() if "#> solver" in text else NetParameter()
        text_format.Parse(text, message, allow_unknown_field=True)
        for _ in range(dice.choice([1, 1, 2, 3])):
            mutate(message, dice)
        Path("case.prototxt").write_text(text_format.MessageToString(message), "utf-8")
        assert main(["check", "case.prototxt"]) in (0, 1)
        with suppress(netbrew.NetbrewError):
            if isinstance(message, SolverParameter):
                with closing(netbrew.get_solver("case.prototxt")) as solver:
                    solver.step(2)
            else:
                with closing(netbrew.Net("case.prototxt", dice.randrange(2))) as net:
                    net.forward()
                    net.backward()
            ran += 1
    assert count // 5 < ran < count
