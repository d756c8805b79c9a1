"""A .solverstate file, and the file beside it for what Caffe's format cannot hold."""

from __future__ import annotations

import io
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import from_array
from netbrew.errors import NetbrewError
from netbrew.net import weight_files
from netbrew.net.weight_files import StoredBlob
from netbrew.proto.caffe_pb2 import SolverState
from netbrew.util import files
from netbrew.util.file_kinds import FileKind, is_hdf5, refuse_other_kind
from netbrew.util.records import NewerVersionError

POSITION_SUFFIX = ".netbrew"
POSITION_VERSION = 1
_LARGEST_POSITION_FILE = 2**31


@dataclass
class Position:
    """Where a run was in its data and its random numbers."""

    seed: int
    rate_scale: float
    recent_losses: list[float]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)  # the layers' carried state


@dataclass
class State:
    iteration: int
    weights_file: str
    history: list[StoredBlob]
    current_step: int = 0
    position: Position | None = None  # None in a snapshot of Caffe's


def write_state(path: Path, state: State, hdf5: bool) -> None:
    """The solverstate comes last, so one that exists is part of a whole snapshot."""
    if state.position is not None:
        _write_position(path, state, state.position)
    if hdf5:
        with weight_files.writing_hdf5(path) as file:
            file["iter"] = np.array([state.iteration], np.int32)
            file["current_step"] = np.array([state.current_step], np.int32)
            file["learned_net"] = np.bytes_(os.fsencode(state.weights_file) + b"\0")
            history = file.create_group("history")
            for index, blob in enumerate(state.history):
                history[str(index)] = blob.values
    else:
        message = SolverState(
            iter=state.iteration,
            # protobuf takes only UTF-8, which the name of a folder need not be.
            learned_net=os.fsencode(state.weights_file).decode(errors="replace"),
            current_step=state.current_step,
            history=[from_array(blob.values) for blob in state.history],
        )
        weight_files.write_message(path, message)


def read_state(path: Path) -> State:
    refuse_other_kind(path, FileKind.SOLVERSTATE)
    state = _read_hdf5(path) if is_hdf5(path) else _read_binary(path)
    if state.iteration < 0:
        raise weight_files.damaged(path, "solverstate")
    state.position = _read_position(path, state)
    return state


def _read_binary(path: Path) -> State:
    message = weight_files.read_message(path, SolverState(), "solverstate")
    if not message.HasField("iter"):
        raise weight_files.damaged(path, "solverstate")
    try:
        history = [StoredBlob.of(blob) for blob in message.history]
    except NetbrewError as error:
        raise NetbrewError(error.problems, file=path) from error
    weights_file = os.fsdecode(message.learned_net)
    if "\N{REPLACEMENT CHARACTER}" in weights_file:  # a name that could not be stored
        weights_file = str(path.with_suffix(".caffemodel"))
    return State(message.iter, weights_file, history, message.current_step)


def _read_hdf5(path: Path) -> State:
    with weight_files.reading_hdf5(path, "solverstate") as file:
        history = file["history"]
        blobs = [weight_files.hdf5_floats(history[str(index)]) for index in range(len(history))]
        weights_file = os.fsdecode(file["learned_net"][()]) if "learned_net" in file else ""
        iteration, step = (int(file[name][()].item()) for name in ("iter", "current_step"))
        return State(iteration, weights_file, [StoredBlob(blob) for blob in blobs], step)


def _position_path(path: Path) -> Path:
    return path.with_name(path.name + POSITION_SUFFIX)


def _fingerprint(state: State) -> int:
    """Tells a position file from one left behind when Caffe overwrote its snapshot."""
    checksum = state.iteration
    for blob in state.history:
        checksum = zlib.crc32(np.ascontiguousarray(blob.values).data, checksum)
    return checksum


def _write_position(path: Path, state: State, position: Position) -> None:
    arrays: dict[str, Any] = {f"layers/{key}": array for key, array in position.arrays.items()}
    arrays |= {
        "version": POSITION_VERSION,
        "fingerprint": _fingerprint(state),
        "seed": position.seed,
        "rate_scale": position.rate_scale,
        "recent_losses": position.recent_losses,
    }
    content = io.BytesIO()
    np.savez(content, **arrays)
    files.write_bytes(_position_path(path), content.getvalue())


def _read_position(state_path: Path, state: State) -> Position | None:
    path = _position_path(state_path)
    if not path.exists():
        return None
    content = io.BytesIO(files.read_bytes(path, _LARGEST_POSITION_FILE))
    try:
        with np.load(content, allow_pickle=False) as stored:
            arrays = dict(stored)
        if int(arrays["version"]) > POSITION_VERSION:
            raise NewerVersionError(
                "A newer Netbrew wrote this snapshot. Upgrade to resume it.", file=path
            )
        if int(arrays["fingerprint"]) != _fingerprint(state):
            return None
        prefix = "layers/"
        return Position(
            int(arrays["seed"]),
            float(arrays["rate_scale"]),
            [float(loss) for loss in arrays["recent_losses"]],
            {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)},
        )
    except NetbrewError:
        raise
    except (
        OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile
    ) as error:  # fmt: skip
        raise NetbrewError(
            "This file, which holds the snapshot's place in the data, is damaged. Delete it to "
            "resume without it: training goes on, but not bit for bit.",
            file=path,
        ) from error
