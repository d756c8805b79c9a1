"""metrics.csv: a run's numbers, one to a row, in a form that survives a crash at any byte."""

from __future__ import annotations

import csv
import io
import math
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.errors import NetbrewError
from netbrew.training.events import Event, Iterated, Tested
from netbrew.util.files import reason
from netbrew.util.tables import as_cell

if TYPE_CHECKING:
    from netbrew.net.outputs import Output

LOSS = "loss"
RATE = "learning_rate"
_MOST_VALUES = 32  # of one output blob; a larger one is a picture or a code, not a metric
_RATE_RESOLUTION = 0.005  # a smooth schedule gets a row when it has moved by this share
_FLUSH_SECONDS = 0.5
_READ_BYTES = 1 << 16


Key = tuple[str, str]  # phase and name


class Row(NamedTuple):
    iteration: int
    seconds: float
    phase: str  # "train", "test", and "test1" and so on for further test nets
    name: str
    value: float


HEADER = (",".join(Row._fields) + "\n").encode()


class RowMaker:
    """Turns one run's events into rows."""

    def __init__(self, earlier_seconds: float = 0.0) -> None:
        self.earlier_seconds = earlier_seconds
        self._rate = -1.0

    def rows(self, event: Event) -> list[Row]:
        if isinstance(event, Iterated):
            phase, values = "train", [(LOSS, event.loss), *_named(event.outputs or ())]
            if abs(event.rate - self._rate) > _RATE_RESOLUTION * abs(self._rate):
                self._rate = event.rate
                values.append((RATE, event.rate))
        elif isinstance(event, Tested):
            phase, values = f"test{event.net_index or ''}", list(_named(event.outputs))
            if losses := [out.value * out.loss_weight for out in event.outputs if out.loss_weight]:
                values.insert(0, (LOSS, sum(losses)))
        else:
            return []
        seconds = self.earlier_seconds + event.seconds
        return [Row(event.iteration, seconds, phase, name, value) for name, value in values]


def _named(outputs: Sequence[Output]) -> Iterator[tuple[str, float]]:
    """The outputs under names of their own, less one that only repeats the total loss."""
    sizes = Counter(output.name for output in outputs)
    losses = [output for output in outputs if output.loss_weight]
    for output in outputs:
        name = output.name
        if sizes[name] > _MOST_VALUES or (losses == [output] and output.loss_weight == 1):
            continue
        if output.offset is not None:
            name += f"[{output.offset}]"
        yield (f"{name} (output)" if name in (LOSS, RATE) else name), output.value


class MetricsWriter:
    """Appends on a thread of its own, so that rows reach the disk however slow an iteration is.

    Rows that a full disk refuses are kept and tried again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: NetbrewError | None = None
        self._rows: list[Row] = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="metrics", daemon=True)
        self._thread.start()

    def add(self, rows: Iterable[Row]) -> None:
        self._rows.extend(rows)

    def flush(self) -> None:
        with self._lock:
            rows = self._rows[:]
            try:
                self._append(_encode(rows))
            except OSError as error:
                self.failure = NetbrewError(
                    f"The curves cannot be written: {reason(error)}. They are kept in memory, "
                    "and will be written if room is made while the run lasts.",
                    file=self.path,
                )
            else:
                del self._rows[: len(rows)]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.flush()

    def _keep_flushing(self) -> None:
        while not self._closing.wait(_FLUSH_SECONDS):
            if self._rows:
                self.flush()

    def _append(self, content: bytes) -> None:
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with self.path.open("ab") as file:
                file.write(content if size else HEADER + content)
        except OSError:
            with suppress(OSError):
                os.truncate(self.path, size)
            raise


def _encode(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (row.iteration, f"{row.seconds:.3f}", row.phase, as_cell(row.name), f"{row.value:.9g}")
        for row in rows
    )
    return text.getvalue().encode(errors="replace")


def _parse(line: str) -> Row | None:
    if not line.endswith("\n"):
        return None
    try:
        cells = next(csv.reader([line])) if '"' in line else line.split(",")
        iteration, seconds, phase, name, value = cells
        return Row(int(iteration), float(seconds), phase, name.removeprefix("'"), float(value))
    except (ValueError, csv.Error):
        return None


def cut_back(path: Path, iteration: int) -> float:
    """Drops the rows that a run resumed at `iteration` writes anew. Returns the last one's time.

    It truncates, since a copy would need room that a full disk lacks.
    """
    size, seconds = 0, 0.0
    with suppress(FileNotFoundError), path.open("rb+") as file:
        for line in file:
            row = _parse(line.decode(errors="replace"))
            if not line.endswith(b"\n") or (row is not None and row.iteration >= iteration):
                break
            size += len(line)
            seconds = seconds if row is None else row.seconds
        file.truncate(size)
    return seconds


class Series:
    """One curve, which grows at a constant cost for each point."""

    def __init__(self) -> None:
        self._table = np.empty((3, 256))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def iterations(self) -> NDArray[np.float64]:
        return self._table[0, : self._count]

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self._table[1, : self._count]

    @property
    def values(self) -> NDArray[np.float64]:
        return self._table[2, : self._count]

    def extend(self, points: Sequence[tuple[float, float, float]] | NDArray[np.float64]) -> None:
        """Each point is an iteration, a time and a value."""
        end = self._count + len(points)
        if end > self._table.shape[1]:
            grown = np.empty((3, end + end // 2))
            grown[:, : self._count] = self._table[:, : self._count]
            self._table = grown
        self._table[:, self._count : end] = np.asarray(points).T
        self._count = end


class Curves(dict[Key, Series]):
    """All of a run's series, by phase and name."""

    def add(self, rows: Iterable[Row]) -> None:
        pending: dict[Key, list[tuple[float, float, float]]] = {}
        for iteration, seconds, phase, name, value in rows:
            pending.setdefault((phase, name), []).append((iteration, seconds, value))
        for key, points in pending.items():
            self.setdefault(key, Series()).extend(points)

    def continue_with(self, later: Curves) -> None:
        for key, series in later.items():
            points = np.stack([series.iterations, series.seconds, series.values], axis=1)
            self.setdefault(key, Series()).extend(points)


def read_curves(path: Path, before: float = math.inf) -> Curves:
    """The whole rows of iterations below `before`. What a crash has torn is left out."""
    curves = Curves()
    try:
        with path.open("rb") as file:
            # In pieces, so that no one call holds the interpreter for long.
            while lines := file.readlines(_READ_BYTES):
                _add_lines(curves, lines if lines[-1].endswith(b"\n") else lines[:-1], before)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise NetbrewError(f"The curves cannot be read: {reason(error)}.", file=path) from error
    return curves


def _add_lines(curves: Curves, lines: list[bytes], before: float) -> None:
    """Nearly all rows are the training loss, which NumPy parses many times faster."""
    key = f",train,{LOSS},".encode()
    if losses := b"".join([line for line in lines if key in line]):
        with suppress(ValueError):  # a damaged row; the slow way steps over it
            points = np.loadtxt(io.BytesIO(losses.replace(key, b",")), delimiter=",", ndmin=2)
            if points.shape[1] == 3:
                lines = [line for line in lines if key not in line]
                if len(points := points[points[:, 0] < before]):
                    curves.setdefault(("train", LOSS), Series()).extend(points)
    rows = (_parse(line.decode(errors="replace")) for line in lines)
    curves.add(row for row in rows if row is not None and row.iteration < before)
