"""Describes the public interface as JSON: names, members, signatures and command-line flags.

It uses only that interface, so it runs against any release. After a release, pin what is new:

    python tests/formats/surface.py > tests/formats/surface-VERSION.json
"""

import argparse
import contextlib
import inspect
import json
import tempfile
from pathlib import Path
from unittest import mock

import netbrew
from netbrew_app import cli

NET = """
layer { name: "in" type: "DummyData" top: "x" dummy_data_param { shape { dim: [1, 1, 2, 2] } } }
layer { name: "pool" type: "Pooling" bottom: "x" top: "y" pooling_param { kernel_size: 2 } }
"""
SOLVER = f'net_param {{ {NET} }} base_lr: 0.1 lr_policy: "fixed"'
PLAIN = (bool, int, float, str, type(None))


def describe():
    return {"python": python_names(), "commands": commands()}


def python_names():
    """Each dotted name, with its parameters if it is called and its value if it is a constant."""
    names = {name: getattr(netbrew, name) for name in netbrew.__all__}
    for module in (netbrew.io, netbrew.proto):
        prefix = module.__name__.removeprefix("netbrew.")
        names |= {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    found = {name: _entry(value) for name, value in names.items()}
    for name, value in names.items():
        if inspect.isclass(value):
            for member in _public(dir(value)):
                owner = next(base for base in value.__mro__ if member in vars(base))
                if owner.__module__ != "builtins":
                    is_method = inspect.isroutine(getattr(value, member))
                    found[f"{name}.{member}"] = _entry(getattr(value, member)) if is_method else {}
    for name, instance in _instances().items():
        for member in _public(vars(instance) if hasattr(instance, "__dict__") else ()):
            found.setdefault(f"{name}.{member}", {})
    return dict(sorted(found.items()))


def _instances():
    """For the attributes that a class does not show."""
    with tempfile.TemporaryDirectory() as folder:
        net_file, solver_file = Path(folder, "net.prototxt"), Path(folder, "solver.prototxt")
        net_file.write_text(NET)
        solver_file.write_text(SOLVER)
        net = netbrew.Net(str(net_file), netbrew.TEST)
        return {
            "Net": net,
            "Solver": netbrew.get_solver(str(solver_file)),
            "Blob": net.blobs["x"],
            "Layer": netbrew.Layer(net.definition.layers[1].param, net.layers[1].context),
            "Document": netbrew.Document.open(net_file),
            "NetbrewError": netbrew.NetbrewError("Wrong."),
            "io.Transformer": netbrew.io.Transformer({"x": (1, 1, 2, 2)}),
        }


def _public(names):
    return [name for name in names if not name.startswith("_")]


def _entry(value):
    if isinstance(value, PLAIN):
        return {"value": value}
    if not callable(value):
        return {}
    return {"parameters": [*map(_parameter, inspect.signature(value).parameters.values())]}


def _parameter(parameter):
    """As Python spells it: `*, name` must be passed by name, and `name, /` by place."""
    if parameter.default is parameter.empty:
        default = ""
    else:
        default = f"={parameter.default!r}" if isinstance(parameter.default, PLAIN) else "=..."
    spelling = {
        parameter.POSITIONAL_ONLY: "{}, /",
        parameter.POSITIONAL_OR_KEYWORD: "{}",
        parameter.VAR_POSITIONAL: "*{}",
        parameter.KEYWORD_ONLY: "*, {}",
        parameter.VAR_KEYWORD: "**{}",
    }
    return spelling[parameter.kind].format(parameter.name + default)


def commands():
    return {name: _arguments(_parser(name.split())) for name in ("", *cli.COMMANDS)}


def _parser(words):
    """The parser that answers --help."""
    with (
        mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help,
        contextlib.suppress(SystemExit),
    ):
        cli.main([*words, "--help"])
    return print_help.call_args.args[0]


def _arguments(parser):
    """Flags by their spelling, and the others by their place."""
    found, places = {}, iter(range(100))
    for action in parser._actions:
        entry = {
            "values": action.nargs,
            "required": action.required,
            "choices": action.choices and sorted(map(str, action.choices)),
        }
        found |= dict.fromkeys(action.option_strings or [f"#{next(places)}"], entry)
    return found


if __name__ == "__main__":
    # One entry on a line, so that two releases' files can be compared.
    print(json.dumps(describe()).replace('}, "', '},\n "'))
