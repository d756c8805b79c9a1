"""Turns a grid into queued run folders.

Those folders are all the state that a sweep has, so it survives whatever ends the process.
"""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from netbrew.analysis.solver import check_solver
from netbrew.analysis.solver_nets import plan_nets
from netbrew.errors import NetbrewError, errors_among
from netbrew.project.project import Project
from netbrew.prototxt.text_document import TextDocument
from netbrew.sweep.fields import SEED_FIELD, Target
from netbrew.training.copies import Sources
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job, job_for
from netbrew.training.run_json import QUEUED, Record, now
from netbrew.util.seeding import next_seed
from netbrew.util.wording import parse_whole_number, split_values

MOST_RUNS = 500
_SEEDS = range(2**63)

Grid = Mapping[Target, Sequence[str]]


def parse_seeds(text: str) -> list[int]:
    seeds = list(dict.fromkeys(map(parse_whole_number, split_values(text, whole=True))))
    if any(seed not in _SEEDS for seed in seeds):
        raise NetbrewError("A seed is a whole number from 0 up. Write seeds such as 1, 2, 3.")
    return seeds


def count_runs(grid: Grid, seeds: Sequence[int]) -> int:
    return math.prod(map(len, grid.values())) * max(len(seeds), 1)


def queue_sweep(
    project: Project,
    grid: Grid,
    seeds: Sequence[int] = (),
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[RunFolder]:
    """The sweep's runs, of which only those that it lacks are made. Refuses all if one cannot run.

    Without `seeds` they share the solver's, or else one random seed, so only the fields differ.
    """
    grid, seeds = _with_seeds_apart(grid, seeds)
    combinations = [
        dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())
    ]
    jobs: list[Job] = []
    for combination in combinations:
        progress(len(jobs), len(combinations))
        jobs.append(_checked_job(project, combination))
    name = _name_for(project, grid)
    existing = {_key(run.record): run for run in project.runs() if run.record.sweep == name}
    given = project.solver.solver_definition().param.random_seed
    earlier = next((run.record.seed for run in existing.values()), None)
    runs: list[RunFolder] = []
    created = now()
    # All settings once before any twice, so that a sweep that is cut short tells the most.
    for seed in seeds or [given if given >= 0 else next_seed() if earlier is None else earlier]:
        for combination, job in zip(combinations, jobs, strict=True):
            progress(len(runs), count_runs(grid, seeds))
            varied = {target.name: value for target, value in combination.items()}
            record = _record_for(job, created, sweep=name, varied=varied, seed=seed)
            assert isinstance(job.source, Sources)
            runs.append(existing.get(_key(record)) or RunFolder.create(job.source, record))
    return runs


def unfinished(runs: Iterable[RunFolder]) -> list[RunFolder]:
    """Those that are left to train, as their folders now say."""
    present = (RunFolder.open(run.path) for run in runs if run.path.exists())
    return [run for run in present if run.resumable]


def _with_seeds_apart(grid: Grid, seeds: Sequence[int]) -> tuple[Grid, Sequence[int]]:
    if len({target.name for target in grid}) < len(grid):
        raise NetbrewError("A field is varied twice. List all of its values in one place.")
    for target, listed in grid.items():
        if not listed:
            raise NetbrewError(f'"{target.name}" has no values. List some, such as 0.1, 0.01.')
        if target.name == SEED_FIELD:
            seeds = list(dict.fromkeys([*seeds, *parse_seeds(" ".join(listed))]))
    grid = {target: listed for target, listed in grid.items() if target.name != SEED_FIELD}
    if (count := count_runs(grid, seeds)) > MOST_RUNS:
        raise NetbrewError(
            f"That makes {count:,} runs, and a sweep may have {MOST_RUNS}. List fewer values."
        )
    return grid, seeds


def _checked_job(project: Project, combination: Mapping[Target, str]) -> Job:
    net, solver = TextDocument(project.net.text, "net"), TextDocument(project.solver.text, "solver")
    net.path, solver.path = project.net.path, project.solver.path
    try:
        for target, value in combination.items():
            target.set(net, solver, value)
        job = job_for(net, solver, project.runs_folder)
        if errors := errors_among(check_solver(job.plan.solver, job.plan.net)):
            raise NetbrewError(errors)
    except NetbrewError as error:
        if not combination:
            raise
        setting = " and ".join(f"{target.name}: {value}" for target, value in combination.items())
        cause = replace(error.problems[0], file=None, line=None)
        raise NetbrewError(f"With {setting}, {cause}") from error
    return job


def _record_for(job: Job, created: str, sweep: str, varied: dict[str, str], seed: int) -> Record:
    net = plan_nets(job.plan.solver, job.plan.net)[0].definition
    return Record(
        status=QUEUED,
        created=created,
        net_name=net.header.name,
        net_file=str(Path(net.path).absolute()) if net.path else "",
        sweep=sweep,
        varied=varied,
        seed=seed,
        max_iter=job.plan.solver.param.max_iter,
    )


def _name_for(project: Project, grid: Grid) -> str:
    """The same for the same texts and fields, so that asking again goes on, or adds values."""
    parts = [project.net.text, project.solver.text, *sorted(target.name for target in grid)]
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def _key(record: Record) -> tuple[object, ...]:
    return record.seed, *sorted(record.varied.items())
