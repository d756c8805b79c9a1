"""One channel of an Upsample with a mask, and the way that one of its values goes, in words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netbrew.inspection.indices import Array
from netbrew.inspection.pooling import Cell
from netbrew.util.wording import format_number
from netbrew_app.inspector.pooled_plane import place_name


@dataclass(frozen=True, eq=False)
class UnpooledPlane:
    """A cell is one of the mask, and so of the Upsample's input. A place is one of its output."""

    mask: Array
    small: Array  # the input's data or, going backward, its diff
    large: Array  # likewise the output's
    backward: bool
    pooling: str = ""  # the name of the layer that made the mask, if it is known
    pooled_width: int = 0  # of that layer's input

    def place(self, cell: Cell) -> Cell | None:
        stored = int(self.mask[cell])
        return None if stored < 0 else divmod(stored, self.large.shape[1])

    def winner(self, cell: Cell) -> Cell | None:
        """In the pooling's input."""
        stored = int(self.mask[cell])
        return divmod(stored, self.pooled_width) if stored >= 0 and self.pooling else None

    def cell_for(self, place: Cell, width: int) -> Cell | None:
        """Of the cells that hold a place in a plane of that width, the last, whose value stays."""
        found = np.argwhere(self.mask == place[0] * width + place[1])
        return (int(found[-1, 0]), int(found[-1, 1])) if len(found) else None

    def filled(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.large.size), self.mask).reshape(self.large.shape)

    def about_cell(self, cell: Cell) -> str:
        place, winner, stored = self.place(cell), self.winner(cell), int(self.mask[cell])
        name, value = f"input {place_name(cell)}", format_number(self.small[cell])
        if place is None:
            outcome = "gets no diff" if self.backward else "is dropped"
            return f"The window of {place_name(cell)} had no winner, so {name} {outcome}."
        width = self.large.shape[1]
        held = f"{stored} = {place[0]} × {width} + {place[1]}"
        won = f"{place_name(winner)} won in {self.pooling}, so the" if winner else "The"
        if self.backward:
            return (
                f"{won} mask holds {held}. The diff of output {place_name(place)}, {value}, goes "
                f"back to {name}. The mask itself gets no diff."
            )
        told = f"{won} mask holds {held}. The value of {name}, {value}, goes to output"
        if (last := self.cell_for(place, width)) is not None and last != cell:
            return f"{told} {place_name(place)}, where that of {place_name(last)} replaces it."
        if winner not in (None, place):
            return f"{told} {place_name(place)}: another place, as the widths differ."
        return f"{told} {place_name(place)}."

    def about_empty(self, place: Cell) -> str:
        outcome = "its diff goes nowhere" if self.backward else "it is 0"
        return f"The mask does not name output {place_name(place)}, so {outcome}."

    def about_loser(self, place: Cell) -> str:
        return f"{place_name(place)} won no window in {self.pooling}, so the mask does not name it."
