"""`netbrew tool`: Caffe's small programs, with their arguments."""

import argparse
import logging
from contextlib import closing
from pathlib import Path
from typing import Any

from netbrew.data.writing import mean_bytes
from netbrew.errors import NetbrewError, Problem
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import read_net
from netbrew.tools import databases, upgrading
from netbrew.util import files
from netbrew_app.cli import gflags
from netbrew_app.cli.common import Log, showing_log
from netbrew_app.cli.models import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tools = parser.add_subparsers(dest="tool", required=True, metavar="NAME")
    backend: dict[str, Any] = {"type": str.lower, "choices": tuple(databases.BACKENDS)}

    tool = tools.add_parser("convert_imageset", help="make a database from a list of images")
    tool.add_argument("root", metavar="ROOTFOLDER/", help="what the list's paths start from")
    tool.add_argument("list_file", type=Path, metavar="LISTFILE", help="a path and a label a line")
    tool.add_argument("out", type=Path, metavar="DB_NAME")
    tool.add_argument("--backend", default="lmdb", **backend)
    gflags.add_switch(tool, "gray", "store one channel")
    gflags.add_switch(tool, "shuffle", "store the images in a random order")
    gflags.add_switch(tool, "check_size", "refuse images of different sizes")
    gflags.add_switch(tool, "encoded", "store image files, not pixels")
    tool.add_argument("--encode_type", default="", metavar="png|jpg", help="implies --encoded")
    for side in ("height", "width"):
        tool.add_argument(f"--resize_{side}", type=int, default=0, metavar="N")
    tool.set_defaults(work=_convert)

    tool = tools.add_parser("compute_image_mean", help="average the images of a database")
    tool.add_argument("database", type=Path, metavar="INPUT_DB")
    tool.add_argument("out", type=Path, nargs="?", metavar="OUTPUT_FILE")
    tool.add_argument("--backend", help="not needed: the database says which it is", **backend)
    tool.set_defaults(work=_average)

    tool = tools.add_parser("extract_features", help="store blobs of a net's test data")
    tool.add_argument("weights", type=Path, metavar="WEIGHTS")
    tool.add_argument("net", type=Path, metavar="NET")
    tool.add_argument("blobs", metavar="BLOB[,BLOB...]")
    tool.add_argument("outs", metavar="DB[,DB...]")
    tool.add_argument("batches", type=count, metavar="BATCHES")
    tool.add_argument("backend", **backend)
    tool.add_argument("device", nargs="*", metavar="CPU|GPU ID", help="ignored: all is on the CPU")
    tool.add_argument("--allow-python", action="store_true", help="let Python layers run")
    tool.set_defaults(work=_extract)

    for name, what in (("net_proto_text", "net"), ("solver_proto_text", "solver")):
        tool = tools.add_parser(f"upgrade_{name}", help=f"rewrite an old {what}'s prototxt")
        tool.set_defaults(work=lambda a: upgrading.upgrade_text(a.source, a.out, a.kind), kind=what)
        _add_two_files(tool)
    tool = tools.add_parser("upgrade_net_proto_binary", help="rewrite an old caffemodel")
    tool.set_defaults(work=lambda args: upgrading.upgrade_binary(args.source, args.out))
    _add_two_files(tool)


def _add_two_files(tool: argparse.ArgumentParser) -> None:
    tool.add_argument("source", type=Path, metavar="IN")
    tool.add_argument("out", type=Path, metavar="OUT")


def run(args: argparse.Namespace) -> int:
    with showing_log(Log(), logging.getLogger("netbrew")) as log:
        args.work(args)
        if getattr(args, "out", None):
            log.say(f"Wrote {args.out}")
    return 0


def _convert(args: argparse.Namespace) -> None:
    size = args.resize_height, args.resize_width
    if min(size) <= 0 < max(size):
        Log().report([Problem("warning", "Resizing needs both a height and a width.")])
    size_wanted = size if min(size) > 0 else None
    how = databases.Conversion(
        args.gray, args.shuffle, size_wanted, args.check_size, args.encoded, args.encode_type
    )
    databases.convert_imageset(args.root, args.list_file, args.out, args.backend, how)


def _average(args: argparse.Namespace) -> None:
    mean, log = databases.image_mean(args.database), Log()
    if args.out:
        files.write_bytes(args.out, mean_bytes(mean))
    log.say(f"Number of channels: {len(mean)}")
    for channel, plane in enumerate(mean):
        log.say(f"mean_value channel [{channel}]: {plane.mean():g}")


def _extract(args: argparse.Namespace) -> None:
    blobs, outs = args.blobs.split(","), args.outs.split(",")
    if not len(blobs) == len(set(blobs)) == len(set(outs)):
        raise NetbrewError("Give each blob once, and a database of its own for each.")
    net = Net.build(read_net(args.net), TEST, allow_python=args.allow_python, forward_only=True)
    with closing(net):
        net.copy_from(args.weights)
        wanted = dict(zip(blobs, map(Path, outs), strict=True))
        databases.extract_features(net, wanted, args.batches, args.backend)
