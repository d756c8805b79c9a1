"""Puts a project's net, settings, runs and evaluation on one page that needs no other file."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from html import escape
from importlib import resources
from itertools import islice

from netbrew import __version__
from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import format_shape
from netbrew.data.images import is_picture
from netbrew.data.origins import short_origin
from netbrew.data.overlay import Overlay
from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.export.svg import svg_text
from netbrew.project.project import Project
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.report.drawing import COLOURS, Curve, picture_address, plot
from netbrew.tasks.base import Evaluation, Progress
from netbrew.training.comparison import differing, read_settings, short_name
from netbrew.training.folder import RunFolder
from netbrew.training.metrics import RATE
from netbrew.training.pace import format_duration
from netbrew.training.run_json import format_score
from netbrew.util.wording import plural

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_PLOTS, _MOST_MISTAKES, _MOST_CLASSES = 4, 24, 40


def report_html(
    project: Project, progress: Progress = lambda *_: None, *, allow_python: bool = False
) -> str:
    analysis = analyse(project.net.definition(), TRAIN, sample_shape=project.sample_shape)
    runs = project.runs()
    sections: dict[str, Callable[[], Iterable[str]]] = {
        "Evaluation": lambda: _evaluation(project, progress, allow_python),
        "Runs": lambda: _runs(runs),
        "Net": lambda: _net(analysis),
        "Settings": lambda: [_code(project.solver.text or "This project has no solver.")],
    }
    body = "\n".join(f"<h2>{t}</h2>\n" + "\n".join(make()) for t, make in sections.items())
    style = (resources.files("netbrew_resources") / "style/report.css").read_text(encoding="utf-8")
    title = escape(project.name)
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{title}</title><style>{style}</style></head>\n<body><h1>{title}</h1>\n{body}\n"
        f"<footer>Made with Netbrew {__version__}</footer></body></html>\n"
    )


def _net(analysis: NetAnalysis) -> Iterator[str]:
    diagram = base64.b64encode(svg_text(analysis).encode(errors="replace")).decode()
    rows: list[Sequence[object]] = [("Layer", "Type", "Tops", "Parameters", "Multiply-adds")]
    for each in analysis.layers:
        tops = ", ".join("?" if shape is None else format_shape(shape) for shape in each.top_shapes)
        rows.append(
            (each.name, each.param.type, tops, each.param_count or "", each.multiply_adds or "")
        )
    total = sum(each.multiply_adds for each in analysis.layers)
    rows.append(("All", "", "", analysis.param_count, total))
    picture = f'<img alt="The layers and their blobs" src="data:image/svg+xml;base64,{diagram}">'
    yield f'<div class="net"><div class="diagram">{picture}</div>{_table(rows)}</div>'


def _runs(runs: list[RunFolder]) -> Iterator[str]:
    if not runs:
        yield _paragraph("The project has no runs yet.")
        return
    settings = [read_settings(run) for run in runs]
    shown = differing(settings)[:6]
    rows: list[Sequence[object]] = [
        ("Run", "Status", "Iterations", "Best", "Duration", *map(short_name, shown), "Note")
    ]
    for run, own in zip(runs, settings, strict=True):
        record, best = run.record, run.record.best
        score = format_score(best.name, best.value) if best else ""
        told = record.status, record.iteration, score, format_duration(record.seconds)
        rows.append((run.title, *told, *(own.get(each, "") for each in shown), record.note))
    yield _table(rows)
    drawn, plots = runs[-len(COLOURS) :], dict[str, list[Curve]]()
    for run, colour in zip(drawn, COLOURS, strict=False):
        for (phase, name), series in run.curves().items():
            is_sound, is_test = run.record.status != "diverged", phase != "train"
            curve = Curve(series.iterations, series.values, colour, is_test, is_sound)
            plots.setdefault(name, []).append(curve)
    figures = (plot(name, curves) for name, curves in plots.items() if name != RATE)
    yield f'<div class="plots">{"".join(islice(figures, _MOST_PLOTS))}</div>'
    keys = (
        f'<span><i style="background:{colour}"></i>{escape(run.title)}</span>'
        for run, colour in zip(drawn, COLOURS, strict=False)
    )
    yield f'<p class="legend">{"".join(keys)}<span>Tests are dashed.</span></p>'


def _evaluation(project: Project, progress: Progress, allow_python: bool) -> Iterator[str]:
    try:
        model = project.best_model(allow_python=allow_python)
        if model is None:
            raise NetbrewError("There are no weights yet.")
        with closing(model):
            result = evaluate(model, progress)
    except NetbrewError as error:
        yield _paragraph(f"The model was not evaluated. {error.problems[0].message}")
        return
    count = plural(len(result.losses), "test sample")
    yield _paragraph(f"The best weights, {model.title}, on {count} ({result.task}).")
    figures = (f"<div><b>{v:#.4g}</b>{escape(name)}</div>" for name, v in result.metrics().items())
    yield f'<div class="figures">{"".join(figures)}</div>'
    yield from (_paragraph(problem.message) for problem in result.problems())
    for name, rows in result.tables().items():
        table = (
            [] if name in ("metrics", "predictions") else list(islice(rows(), _MOST_CLASSES + 2))
        )
        if 0 < len(table) <= _MOST_CLASSES + 1:
            yield f"<h3>{name.replace('_', ' ').capitalize()}</h3>{_table(table)}"
    yield from _mistakes(result)


def _mistakes(result: Evaluation) -> Iterator[str]:
    worst, source = result.mistakes()[:_MOST_MISTAKES].tolist(), result.data.source
    columns = {name: list(values) for name, values in result.sample_columns().items()}
    yield "<h3>The worst mistakes</h3>" if worst else _paragraph("It made no mistakes.")
    if worst and not is_picture(source.shapes[0], any_channels=True):
        rows = ((short_origin(source, n), *(each[n] for each in columns.values())) for n in worst)
        yield _table([("Sample", *columns), *rows])
        return
    cards = []
    for index in worst:
        picture, overlays = result.overlays(index)
        images = "".join(
            f'<img alt="{escape(title)}" src="{picture_address(picture, each)}">'
            for title, each in (overlays or {"Input": Overlay()}).items()
        )
        said = [
            short_origin(source, index),
            *(f"{k}: {_text(v[index])}" for k, v in columns.items()),
        ]
        lines = "<br>".join(map(escape, [" · ".join(overlays)] * bool(overlays) + said))
        cards.append(f"<figure>{images}<figcaption>{lines}</figcaption></figure>")
    yield f'<div class="mistakes">{"".join(cards)}</div>'


def _table(rows: Iterable[Iterable[object]]) -> str:
    lines = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        kinds = [(cell, "text" if isinstance(cell, str) else "number") for cell in row]
        cells = (f'<{tag} class="{kind}">{escape(_text(cell))}</{tag}>' for cell, kind in kinds)
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<div class="table"><table>{"".join(lines)}</table></div>'


def _text(cell: object) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    number = float(str(cell))
    return (
        "" if math.isnan(number) else f"{number:,.0f}" if number.is_integer() else f"{number:.4g}"
    )


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _code(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"
