"""How far a run has come, how fast it goes and how long it has left."""

import math
from collections import deque

from netbrew.training.events import Ended, Event, Iterated, Started

_WINDOW_SECONDS = 10.0  # long enough to take in the tests, and short enough to follow the machine
_MARK_SECONDS = 0.1


class Pace:
    def __init__(self) -> None:
        self.iteration = self.max_iter = self._batch_size = 0
        self.loss = math.nan  # lightly smoothed
        self._marks: deque[tuple[int, float]] = deque()

    def follow(self, event: Event) -> None:
        if isinstance(event, Iterated):
            self.iteration = event.iteration + 1
            self.loss = 0.9 * self.loss + 0.1 * event.loss if self._marks else event.loss
            marks = self._marks
            if len(marks) < 2 or event.seconds - marks[-1][1] > _MARK_SECONDS:
                marks.append((event.iteration, event.seconds))
            while len(marks) > 2 and event.seconds - marks[1][1] > _WINDOW_SECONDS:
                marks.popleft()
        elif isinstance(event, Started):
            self.iteration, self.max_iter = event.iteration, event.max_iter
            self._batch_size = event.batch_size
            self._marks.clear()
        elif isinstance(event, Ended):
            self.iteration = event.iteration

    @property
    def measured(self) -> bool:
        return len(self._marks) > 1 and self._marks[-1][1] > self._marks[0][1]

    @property
    def samples_per_second(self) -> float:
        return self._batch_size * self._iterations_per_second

    @property
    def seconds_left(self) -> float:
        return (self.max_iter - self.iteration) / self._iterations_per_second

    @property
    def _iterations_per_second(self) -> float:
        if not self.measured:
            return math.nan
        (first, began), (last, ended) = self._marks[0], self._marks[-1]
        return (last - first) / (ended - began)


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
    )
