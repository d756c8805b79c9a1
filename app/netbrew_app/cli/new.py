"""`netbrew new`: makes a project with data, a net and a solver that suit one another."""

import argparse
import os
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from netbrew.data.importing.importer import check_destination
from netbrew.project.new_project import new_project
from netbrew.project.project import SOLVER_FILE
from netbrew.starters import pretrained
from netbrew.starters.base import AUGMENTATIONS, Wishes
from netbrew.training.estimate import roughly
from netbrew_app.cli import dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    dataset.add_source_arguments(parser, "by default chosen from the pictures")
    net = parser.add_argument_group("the net")
    net.add_argument(
        "--from",
        dest="start",
        type=_start,
        metavar="MODEL",
        help=f"{pretrained.NAME}, to download it ({pretrained.MEGABYTES} MB) and train a new last "
        f"layer on it; or a folder that holds its {pretrained.ORIGINAL}",
    )
    net.add_argument(
        "--augment",
        choices=AUGMENTATIONS,
        default=Wishes.augmentation,
        help="how pictures are shifted, turned, zoomed and recoloured: as stored copies of a small "
        "set (the default), or live, which stock Caffe cannot read",
    )


def run(args: argparse.Namespace) -> int:
    options = replace(dataset.import_options(args), standardize=True)
    wishes = Wishes(args.out.resolve().name, args.augment, args.start is not None)
    weights = args.start if isinstance(args.start, Path) else None
    check_destination(args.out)
    with dataset.termination_as_interrupt(), dataset.progress_bar() as progress:
        source = dataset.find_source(args.source, progress)
        draft = new_project(source, args.out, options, wishes, weights, progress)
    dataset.report(draft.imported)
    for caveat in draft.starter.caveats:
        print(f"warning: {caveat}", file=sys.stderr)
    print(f"Wrote {args.out}, a project for {draft.task.name}.")
    time = f"Training takes {roughly(draft.seconds)} on this computer."
    for heading, text in (*draft.starter.choices.items(), ("Time", time)):
        print(
            textwrap.fill(text, 100, initial_indent=f"  {heading:<14}", subsequent_indent=" " * 16)
        )
    print(f"To train it, run this in that folder: netbrew train --solver {SOLVER_FILE}")
    return 0


def _start(text: str) -> str | Path:
    if text.lower().replace("-", "") == pretrained.NAME:
        return pretrained.NAME
    if not os.path.lexists(text):
        raise argparse.ArgumentTypeError(f'"{text}" is neither {pretrained.NAME} nor a folder')
    return Path(text)
