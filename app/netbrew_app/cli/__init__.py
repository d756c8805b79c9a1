"""The `netbrew` command: a subcommand, or else the window."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from netbrew import __version__
from netbrew.errors import NetbrewError, condensed
from netbrew.util.files import reporting_shadowed
from netbrew_app import interrupts
from netbrew_app.cli import gflags, wildcards

# Each is a module here with `add_arguments(parser)` and `run(args)`, imported only when called.
COMMANDS = {
    "new": "make a project from images or a table, with a net and a solver that suit them",
    "train": "train a net with a solver",
    "unfreeze": "let a project's pretrained body learn too, once its head is trained",
    "sweep": "train with each combination of some settings, here or on a cluster",
    "test": "score a net's weights on its test data",
    "time": "time each layer, forward and backward",
    "check": "find the shapes and problems of a net or solver, without running it",
    "dataset": "make a data set from images, a table or an archive",
    "evaluate": "score projects or a model, on their test data or on yours",
    "predict": "give a model's answers for images, tensors or the rows of a table",
    "compare": "find the first blob at which a model differs from another, or from dumps",
    "export": "write a model for another tool, an ONNX file as a Caffe net, or a packed project",
    "python": "run a pycaffe script, with Netbrew under the name caffe",
    "tool": "run convert_imageset or another of Caffe's small programs",
}
_MOST_SHADOWED = 5


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 0 on success, 1 for a problem in the user's files and 2 for a wrong call."""
    words = wildcards.expanded(sys.argv[1:]) if arguments is None else list(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a name's letters
    try:
        if words and words[0] in COMMANDS:
            return _run_command(words[0], words[1:])
        return _open_window(words)
    except NetbrewError as error:
        for problem in condensed(error.problems):
            print(f"{problem.severity}: {problem}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return interrupts.EXIT_STATUS
    except BrokenPipeError:  # the reader left, as `head` does; keep Python's last flush quiet too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run_command(name: str, words: list[str]) -> int:
    module = importlib.import_module(f"{__name__}.{name}")
    description = COMMANDS[name][0].upper() + COMMANDS[name][1:] + "."
    parser = argparse.ArgumentParser(f"netbrew {name}", description=description, allow_abbrev=False)
    module.add_arguments(parser)
    interrupts.raise_as_usual()
    if name == "python" and words[:1] not in ([], ["-h"], ["--help"]):
        words = ["--", *words]  # they are the script's
    args = gflags.parse(parser, words)
    with reporting_shadowed(partial(_warn_of_shadowed, set())), gflags.logging_to(args.log_dir):
        status: int = module.run(args)
    sys.stdout.flush()
    return status


def _warn_of_shadowed(told: set[Path], name: str, taken: Path, own: Path) -> None:
    if taken not in told and len(told) < _MOST_SHADOWED:
        told.add(taken)
        print(
            f'warning: "{name}" is read from the current folder, as in Caffe ({taken}), but the '
            f"file that names it has another ({own}). To use that one, run from its folder.",
            file=sys.stderr,
        )


def _open_window(words: list[str]) -> int:
    listed = "\n".join(f"  {name:<9}{purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "netbrew",
        usage="netbrew [FILE]\n       netbrew COMMAND [OPTION ...]",
        description="A workbench for Caffe-format networks. With no command, opens the window.",
        epilog=f"commands (each has its own --help):\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a project, net, solver, weights or run"
    )
    parser.add_argument("--version", "-version", action="version", version=f"netbrew {__version__}")
    if words and words[0].replace("_", "").isalpha() and not os.path.lexists(words[0]):
        parser.error(f'"{words[0]}" is neither a file nor one of {", ".join(COMMANDS)}')
    file = parser.parse_args(words).file
    if file is not None and not os.path.exists(file):  # noqa: PTH110 (it never raises)
        raise NetbrewError("There is no such file or folder. Check the path.", file=file)

    from netbrew_app.launch import launch

    return launch(file)
