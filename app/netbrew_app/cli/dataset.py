"""`netbrew dataset`: makes LMDB or HDF5 data from images, a list, a table or an archive."""

import argparse
import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from netbrew.data.downloads import DOWNLOADS, fetch
from netbrew.data.fitting import FITS
from netbrew.data.importing.importer import (
    LARGEST_SIDE,
    Imported,
    check_destination,
    import_dataset,
)
from netbrew.data.importing.picture_pairs import LARGEST_FACTOR
from netbrew.data.importing.reader import ImportOptions, Progress, no_progress
from netbrew.data.samples import SAMPLES, ensure_sample
from netbrew.errors import NetbrewError
from netbrew.util.wording import parse_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "by default the commonest").add_argument(
        "--standardize",
        "--standardise",
        action="store_true",
        help="bring each column and target to mean 0 and deviation 1",
    )


def add_source_arguments(
    parser: argparse.ArgumentParser, usual_size: str
) -> argparse._ArgumentGroup:
    """Those that `new` has too. Gives the group for tables."""
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a folder with a folder for each class; pictures with masks, boxes (Pascal VOC, YOLO, "
        "COCO) or target pictures; a list file, CSV, IDX, CIFAR-10 binary, .npz, "
        f"LMDB or HDF5; a bundled sample ({', '.join(SAMPLES)}); or a set to download "
        f"({', '.join(DOWNLOADS)})",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--test-share",
        type=_share,
        metavar="SHARE",
        help="such as 0.1 or 10%%; by default the source's own test part, or else a fifth",
    )
    parser.add_argument("--seed", type=_seed, default=0, help="for the split and the shuffle")
    parser.add_argument(
        "--encoding", metavar="NAME", help="of a table or list that is not Unicode, such as cp1251"
    )

    images = parser.add_argument_group("images")
    images.add_argument(
        "--size", type=_size, metavar="HxW", help=f"such as 64 or 48x64; {usual_size}"
    )
    images.add_argument("--fit", choices=FITS, default="squash", help="for other proportions")
    colour = images.add_mutually_exclusive_group()
    colour.add_argument("--grey", "--gray", dest="color", action="store_false", default=None)
    colour.add_argument("--colour", "--color", dest="color", action="store_true", default=None)

    pairs = parser.add_argument_group("to make pairs from a folder of clean pictures")
    pairs.add_argument("--noise", type=_noise, metavar="LEVELS", help="its deviation, such as 25")
    pairs.add_argument(
        "--shrink",
        type=int,
        choices=range(2, LARGEST_FACTOR + 1),
        metavar="TIMES",
        help="such as 2",
    )

    tables = parser.add_argument_group("tables (give a column's name, or its number from 1)")
    labels = tables.add_mutually_exclusive_group()
    labels.add_argument("--label", metavar="COLUMN", help="the column of classes")
    labels.add_argument(
        "--target", action="append", default=[], metavar="COLUMN", help="a quantity to predict"
    )
    tables.add_argument(
        "--skip", action="append", default=[], metavar="COLUMN", help="a column to leave out"
    )
    tables.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="an input that was left out"
    )
    tables.add_argument("--decimal", choices=("point", "comma"), help="where the file is ambiguous")
    return tables


def run(args: argparse.Namespace) -> int:
    options = replace(import_options(args), standardize=args.standardize)
    check_destination(args.out)
    with termination_as_interrupt(), progress_bar() as progress:
        result = import_dataset(find_source(args.source, progress), args.out, options, progress)
    report(result)
    left_out = f"; {len(result.skipped):,} skipped" if result.skipped else ""
    print(f"Wrote {args.out}: {result.dataset.summary()}{left_out}.")
    return 0


def import_options(args: argparse.Namespace) -> ImportOptions:
    return ImportOptions(
        size=args.size,
        fit=args.fit,
        color=args.color,
        test_share=args.test_share,
        seed=args.seed,
        noise=args.noise,
        shrink=args.shrink,
        encoding=args.encoding,
        label_column=args.label,
        target_columns=tuple(args.target),
        skip_columns=tuple(args.skip),
        keep_columns=tuple(args.keep),
        decimal=None if args.decimal is None else "." if args.decimal == "point" else ",",
    )


def report(result: Imported) -> None:
    for skipped in result.skipped:
        print(f"warning: skipped {skipped}", file=sys.stderr)
    for remark in result.remarks:
        print(f"warning: {remark}", file=sys.stderr)
    for note in result.notes:
        print(f"note: {note}")


def find_source(name: str, progress: Progress = no_progress) -> Path:
    """A file of that name comes before a set of that name."""
    if not os.path.lexists(name):
        if name in SAMPLES:
            return ensure_sample(name)
        if name in DOWNLOADS:
            return fetch(name, progress)
    return Path(name)


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """So that an import which is told to end clears its scratch files away."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task, due = bar.add_task("Starting", total=None), 0.0

        def show(stage: str, done: int, total: int) -> None:
            nonlocal due
            if (now := time.monotonic()) > due:
                due = now + 0.1
                bar.update(task, description=stage, completed=done, total=total or None)

        yield show


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})(?:[x×X,]([0-9]{1,5}))?", text)
    size = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not all(1 <= side <= LARGEST_SIDE for side in size):
        raise argparse.ArgumentTypeError(f"give a side or HEIGHTxWIDTH, from 1 to {LARGEST_SIDE}")
    return size


def _share(text: str) -> float:
    try:
        share = parse_number(text)
    except NetbrewError:
        share = -1
    if not 0 <= share < 1:
        raise argparse.ArgumentTypeError("give a share from 0 to below 1, such as 0.2 or 20%")
    return share


def _noise(text: str) -> float:
    with suppress(NetbrewError):
        if 1 <= (levels := parse_number(text)) <= 255:
            return levels
    raise argparse.ArgumentTypeError("give a deviation in grey levels, from 1 to 255")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number from 0 up")
    return int(text)
