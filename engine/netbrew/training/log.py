"""A run's events in the words of Caffe's log, which people's scripts parse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from netbrew.net.outputs import Output
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.training import events
from netbrew.training.events import Event, Outcome


class CaffeLog:
    """Problems are left to the caller, who knows how to make them stand out."""

    def __init__(self, param: SolverParameter) -> None:
        self._param = param
        self._shown = (0, 0.0)  # the iteration and time of the last loss line

    def lines(self, event: Event) -> Iterator[str]:
        match event:
            case events.WeightsLoaded(path, report):
                yield f"Finetuning from {path}"
                yield str(report)
            case events.Started():
                self._shown = (event.iteration - 1, 0.0)
                yield f"Solving {event.net_name}"
                yield f"Learning Rate Policy: {self._param.lr_policy}"
            case events.Iterated() if event.outputs is not None:
                yield from self._progress(event)
            case events.FinalLoss(iteration, loss):
                yield f"Iteration {iteration}, loss = {loss:g}"
            case events.Testing(iteration, net_index):
                yield f"Iteration {iteration}, Testing net (#{net_index})"
            case events.Tested():
                if self._param.test_compute_loss:
                    yield f"Test loss: {total_loss(event.outputs):g}"
                yield from _outputs("Test", event.outputs)
            case events.Snapshotted(_, state):
                kind = "HDF5" if state.suffix == ".h5" else "binary proto"
                weights = ".caffemodel".join(str(state).rsplit(".solverstate", 1))
                yield f"Snapshotting to {kind} file {weights}"
                yield f"Snapshotting solver state to {kind} file {state}"
            case events.RateChanged(iteration, rate):
                yield f"The learning rate is {rate:g} from iteration {iteration} on."
            case events.Ended(Outcome.FINISHED):
                yield "Optimization Done."
            case events.Ended(Outcome.STOPPED):
                yield "Optimization stopped early."

    def _progress(self, event: events.Iterated) -> Iterator[str]:
        count, seconds = event.iteration - self._shown[0], event.seconds - self._shown[1]
        self._shown = (event.iteration, event.seconds)
        loss = f"loss = {event.smoothed_loss:g}"
        # Caffe 1.0 puts the speed in this line; on its own it leaves the form that scripts seek.
        yield f"Iteration {event.iteration}, {loss}"
        yield from _outputs("Train", event.outputs or ())
        yield f"Iteration {event.iteration}, lr = {event.rate:g}"
        if count > 1 and seconds > 0:
            yield f"    Speed: {count / seconds:.4g} iter/s, {seconds:.3g}s/{count} iters"


def total_loss(outputs: Iterable[Output]) -> float:
    return sum(output.value * output.loss_weight for output in outputs if output.loss_weight)


def output_line(output: Output) -> str:
    weighted = f" (* {output.loss_weight:g} = {output.loss_weight * output.value:g} loss)"
    return f"{output.name} = {output.value:g}{weighted if output.loss_weight else ''}"


def _outputs(phase: str, outputs: Iterable[Output]) -> Iterator[str]:
    for number, output in enumerate(outputs):
        yield f"    {phase} net output #{number}: {output_line(output)}"
