"""`netbrew python`: runs a script as `python` would, with Netbrew under the name `caffe`."""

import argparse
import code
import runpy
import sys
import time
import traceback
import unittest
from pathlib import Path

import numpy as np

import netbrew
from netbrew.errors import NetbrewError

# Names that scripts of Caffe's years use, and that these libraries have dropped since.
_OLD_NAMES: dict[object, dict[str, object]] = {
    np: {"float": float, "int": int, "object": object, "str": str, "Inf": np.inf, "NaN": np.nan},
    time: {"clock": time.perf_counter},
    unittest.TestCase: {
        "assertEquals": unittest.TestCase.assertEqual,
        "assertRaisesRegexp": unittest.TestCase.assertRaisesRegex,
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "netbrew python [SCRIPT | -m MODULE | -c CODE] [ARGUMENT ...]"
    parser.add_argument("words", nargs="*", metavar="SCRIPT", help="with none, a prompt")


def run(args: argparse.Namespace) -> int:
    words: list[str] = args.words
    option = words[0] if words[1:] and words[0] in ("-m", "-c") else ""
    if words and not option and not Path(words[0]).exists():
        raise NetbrewError("There is no such script. Check the path.", file=Path(words[0]))
    netbrew.install_as_caffe()
    for owner, names in _OLD_NAMES.items():
        for name in names.keys() - vars(owner).keys():
            setattr(owner, name, names[name])
    sys.argv = [option, *words[2:]] if option else words or [""]
    sys.path.insert(0, str(Path(words[0]).resolve().parent if words and not option else Path.cwd()))
    try:
        if option == "-m":
            runpy.run_module(words[1], run_name="__main__", alter_sys=True)
        elif option == "-c":
            exec(compile(words[1], "<string>", "exec"), {"__name__": "__main__"})
        elif words:
            runpy.run_path(words[0], run_name="__main__")
        else:
            code.interact(f"Netbrew {netbrew.__version__}. `import caffe` gives it.", exitmsg="")
    except Exception as error:
        _print_from_the_script(error)
        return 1
    return 0


def _print_from_the_script(error: Exception) -> None:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals["__name__"] in (__name__, "runpy"):
        trace = trace.tb_next
    traceback.print_exception(error.with_traceback(trace))
    if isinstance(error, SyntaxError) and "Missing parentheses" in error.msg:
        print("This is Python 2. Bring the script up to Python 3 first.", file=sys.stderr)
