"""A sweep's runs by their settings, with the mean and spread of their best tests over seeds."""

from __future__ import annotations

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from netbrew.training.comparison import short_field
from netbrew.training.folder import RunFolder
from netbrew.training.metrics import LOSS
from netbrew.training.run_json import format_score


@dataclass(frozen=True)
class Group:
    """The runs of a sweep that differ only in their seeds, or a lone run."""

    runs: tuple[RunFolder, ...]

    @property
    def varied(self) -> dict[str, str]:
        return self.runs[0].record.varied

    @property
    def label(self) -> str:
        """Such as "base_lr 0.1, conv1 num_output 20"."""
        settings = ", ".join(f"{short_field(name)} {value}" for name, value in self.varied.items())
        first = self.runs[0]
        if len(self.runs) == 1 and first.record.title:
            return first.title
        return settings or (first.title if len(self.runs) == 1 else first.record.net_name)

    @property
    def measure(self) -> str:
        return next((run.record.best.name for run in self.runs if run.record.best), "")

    @property
    def scores(self) -> list[float]:
        """Of the finished runs alone, since the others' best is not what the setting reaches."""
        records = (run.record for run in self.runs if run.record.status == "finished")
        return [record.best.value for record in records if record.best]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def spread(self) -> float | None:
        """The sample standard deviation."""
        return statistics.stdev(self.scores) if len(self.scores) > 1 else None

    def describe(self) -> str:
        """Such as "91.20% ± 0.35%", or what keeps it from having a score."""
        diverged = sum(run.record.status == "diverged" for run in self.runs)
        if self.mean is None:
            return "diverged" if diverged else ""
        text = format_score(self.measure, self.mean)
        if self.spread is not None:
            text += f" ± {self.spread:.2g}" if self.measure == LOSS else f" ± {self.spread:.2%}"
        return f"{text}, {diverged} diverged" if diverged else text


def grouped(runs: Iterable[RunFolder]) -> list[Group]:
    """In the order of each group's first run."""
    groups: dict[object, list[RunFolder]] = {}
    for run in runs:
        record = run.record
        key = (record.sweep, *sorted(record.varied.items())) if record.sweep else run.path
        groups.setdefault(key, []).append(run)
    return [Group(tuple(each)) for each in groups.values()]


def best_group(groups: Iterable[Group]) -> Group | None:
    """By the mean over seeds."""
    scored = [group for group in groups if group.mean is not None]
    sign = -1 if scored and scored[0].measure == LOSS else 1
    return max(scored, key=lambda group: sign * (group.mean or 0), default=None)
