"""A folder of predictions: predictions.csv, and files for answers that no table can hold."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.evaluation.predicting import Input, PredictionTable
from netbrew.tasks.base import Prediction
from netbrew.util import files
from netbrew.util.tables import write_csv
from netbrew.util.wording import unique_name


class ResultsFolder:
    """It replaces earlier results, but never one of the `inputs`."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        files.make_folder(folder)
        self._folder, self._table = folder, PredictionTable()
        self._inputs = {path.resolve() for path in inputs}
        self._stems: set[str] = set()

    def add(self, given: Input, outcome: Prediction | NetbrewError) -> None:
        self._table.add(given, outcome)
        contents = {} if isinstance(outcome, NetbrewError) else outcome.files()
        number = given.row if given.line is None else given.line
        wanted = given.file.stem if number is None else f"{given.file.stem}_{number}"
        stem = unique_name(wanted, lambda name: name.casefold() in self._stems, "_")
        self._stems.add(stem.casefold())
        for ending, content in contents.items():
            files.write_bytes(self._free(stem, re.sub(r"[^\w.-]", "_", ending)), content)

    def finish(self) -> Path:
        path = self._free("predictions", ".csv")
        write_csv(path, self._table.rows(), self._table.dialect)
        return path

    def _free(self, stem: str, ending: str) -> Path:
        def is_input(name: str) -> bool:
            return (self._folder / f"{name}{ending}").resolve() in self._inputs

        return self._folder / f"{unique_name(stem, is_input, '_')}{ending}"
