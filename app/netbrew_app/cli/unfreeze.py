"""`netbrew unfreeze`: lets a pretrained body learn too, once its new head has been trained."""

import argparse
from pathlib import Path

from netbrew.project.project import Project
from netbrew.project.unfreezing import trained_weights, unfreeze


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT", help="a project's folder")


def run(args: argparse.Namespace) -> int:
    project = Project.open(args.project)
    said = unfreeze(project, trained_weights(project))
    project.save()
    print(f"{said} Train the project again.")
    return 0
