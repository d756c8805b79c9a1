"""The spellings of Caffe's command lines, which gflags and glog define."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import datetime
from pathlib import Path
from typing import TextIO

from netbrew import __version__
from netbrew.errors import NetbrewError
from netbrew.util import files

_TRUTHS = {"true": True, "t": True, "1": True, "yes": True, "y": True}
_TRUTHS |= {"false": False, "f": False, "0": False, "no": False, "n": False}
# The log always goes to standard error, in full, so these change nothing.
_GLOG_SWITCHES = ("logtostderr", "alsologtostderr", "colorlogtostderr")
_GLOG_NUMBERS = ("minloglevel", "stderrthreshold", "logbufsecs", "v")


def add_switch(parser: argparse.ArgumentParser, name: str, about: str) -> None:
    parser.add_argument(f"--{name}", action="store_true", help=about)
    parser.add_argument(f"--no{name}", dest=name, action="store_false", help=argparse.SUPPRESS)


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Takes `-solver=S`, `-gray=true` and glog's flags. The result has a `log_dir`."""
    glog = argparse.ArgumentParser(parser.prog, add_help=False, allow_abbrev=False)
    for name in _GLOG_SWITCHES:
        add_switch(glog, name, "")
    for name in _GLOG_NUMBERS:
        glog.add_argument(f"--{name}", type=int)
    glog.add_argument("--log_dir", type=Path)
    glog.add_argument("--version", action="version", version=f"netbrew {__version__}")
    known = {option for each in (glog, *_with_subcommands(parser)) for option in _options(each)}
    end = words.index("--") if "--" in words else len(words)
    logging, rest = glog.parse_known_args([_respelt(word, known) for word in words[:end]])
    return parser.parse_args(rest + words[end:], argparse.Namespace(log_dir=logging.log_dir))


def _with_subcommands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            yield from action.choices.values()


def _options(parser: argparse.ArgumentParser) -> list[str]:
    return list(parser._option_string_actions)


def _respelt(word: str, known: set[str]) -> str:
    name, _, value = word.partition("=")
    if f"-{name}" in known:
        name, word = f"-{name}", f"-{word}"
    negated = f"--no{name[2:]}"
    if name in known and negated in known and value.lower() in _TRUTHS:
        return name if _TRUTHS[value.lower()] else negated
    return word


class _Tee(io.TextIOBase):
    def __init__(self, *streams: TextIO) -> None:
        self._streams = streams

    def write(self, text: str) -> int:
        for stream in self._streams:
            stream.write(text)
            stream.flush()
        return len(text)


@contextmanager
def logging_to(folder: Path | None) -> Iterator[None]:
    """With a folder, the log goes into a file there too, in the form that Caffe's parsers read."""
    if folder is None:
        yield
        return
    files.make_folder(folder)
    path = folder / f"netbrew.INFO.{datetime.now():%Y%m%d-%H%M%S}.{os.getpid()}"
    try:
        file = path.open("w", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        message = f"The log cannot be written: {files.reason(error)}. Give another --log_dir."
        raise NetbrewError(message, file=path) from error
    with file, redirect_stderr(_Tee(sys.stderr, file)):
        yield
