"""The inspected sample with the net's answer drawn over it, beside the truth."""

from __future__ import annotations

import time
from functools import partial

from PySide6.QtCore import QTimer

from netbrew.inspection.overlaying import overlays_of
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.recording import Throttle
from netbrew.model.model import Model
from netbrew_app.inspector.session import Session
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.overlay_row import OverlayRow
from netbrew_app.widgets.overlays import Drawing
from netbrew_app.widgets.pictures import to_image

_HEIGHT = 132
_RETRY_MS = 100


class OverlayStrip(OverlayRow):
    """Hidden unless the model's task draws. It follows the weights of a run."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._wanted: tuple[Model, PassRecord, int] | None = None
        self._has_room = True
        self._job = Latest(self)
        self._throttle = Throttle(0.15, share=0.05)
        self._timer = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._timer.timeout.connect(self._ask)
        self.setFixedHeight(_HEIGHT)
        self.hide()

    def show_sample(self, record: PassRecord | None, sample: int) -> None:
        model = self._session.training.model
        if record is None or record.made_up or model is None or self._session.shows_edited:
            self._job.cancel()
            self._wanted = None
            self._show({})
        elif self._wanted != (model, record, sample):
            self._wanted = model, record, sample
            self._ask()

    def make_way(self, is_crowded: bool) -> None:
        self._has_room = not is_crowded
        self._show(self.drawings)

    def _ask(self) -> None:
        if self._wanted is None:
            return
        if self._job.is_busy or (self._session.is_live and not self._throttle.due):
            self._timer.start()
        else:
            work = partial(self._draw, *self._wanted)
            self._job.request(work, self._show, lambda _: self._show({}))

    def _draw(self, model: Model, record: PassRecord, sample: int, _: Task) -> dict[str, Drawing]:
        began = time.thread_time()  # not the clock's, as this may wait for the run
        if (found := overlays_of(model, record, sample)) is None:
            return {}
        picture = to_image(found[0])
        self._throttle.spent(time.thread_time() - began)
        return {title: Drawing(picture, overlay) for title, overlay in found[1].items()}

    def _show(self, drawings: dict[str, Drawing]) -> None:
        self.show_drawings(drawings)
        self.setVisible(bool(drawings) and self._has_room)
