"""Tiles of cells laid out on screen, and turned into pixels at a cost set by the screen alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF

from netbrew.inspection.indices import Array
from netbrew.inspection.pooling import Box
from netbrew_app.inspector.colour_scale import ColourScale, Pixels
from netbrew_app.inspector.picture import Picture, Spot

_TINT = 0xFF8FBDF0


@dataclass(frozen=True)
class Track:
    """One direction of a tiling: `tiles` runs of `cells`, in pixels from `origin`."""

    tiles: int
    cells: int
    cell: float
    gap: float
    origin: float = 0.0

    @property
    def pitch(self) -> float:
        return self.cells * self.cell + self.gap

    @property
    def length(self) -> float:
        return self.tiles * self.pitch - self.gap

    def start(self, tile: int, cell: int) -> float:
        return self.origin + tile * self.pitch + cell * self.cell

    def share_in(self, zoomed: Track, pixel: float) -> float:
        """Where the cell under a pixel lies along the same track zoomed, whose gaps grow less."""
        tile, within = divmod(pixel - self.origin, self.pitch)
        return (tile * zoomed.pitch + within * zoomed.cell / self.cell) / zoomed.length

    def places(self, pixels: Array) -> NDArray[np.intp]:
        """`tile * cells + cell` under each pixel, or -1 in gaps and outside."""
        tile, within = np.divmod(pixels - self.origin, self.pitch)
        cell = within // self.cell
        inside = (tile >= 0) & (tile < self.tiles) & (cell < self.cells)
        return np.where(inside, tile * self.cells + cell, -1).astype(np.intp)

    def sampled(self, pixels: int, ratio: float = 1.0) -> tuple[Array, Array]:
        """The places on screen, and for each device pixel, which of them it shows."""
        return np.unique(self.places((np.arange(pixels) + 0.5) / ratio), return_inverse=True)

    def visible(self, extent: int) -> tuple[Array, Array, Array]:
        """The tile, the cell and the centre of each place on screen."""
        places = self.sampled(extent)[0]
        tile, cell = np.divmod(places[places >= 0], self.cells)
        return tile, cell, self.origin + tile * self.pitch + (cell + 0.5) * self.cell


@dataclass(frozen=True)
class Tiling:
    down: Track
    across: Track
    tiles: int

    @classmethod
    def fitted(
        cls, picture: Picture, width: float, height: float, largest: float, caption: float = 0
    ) -> Tiling:
        """As large as fits, up to cells of `largest` pixels. Its origin is at 0, 0.

        `caption` is the least gap between one line of tiles and the next.
        """
        rows, columns = picture.plane
        tiles = picture.tiles
        choices = np.array([picture.columns]) if picture.columns else np.arange(1, tiles + 1)
        lines = -(-tiles // choices)
        heights = np.maximum(height - caption * (lines - 1), 1)
        room = np.minimum(width / (choices * columns), heights / (lines * rows))
        best = int(room.argmax())
        across, down = int(choices[best]), int(lines[best])
        side = float(room[best]) * min(rows, columns)
        # Small filters run together unless the gap is a good part of a cell.
        wanted = min(side / 4, 12) if max(rows, columns) <= 7 else min(side / 12, 4)
        gap = 0.0 if tiles == 1 or side < 4 else max(round(wanted), 1)
        line_gap = max(gap, caption)
        cell = min(
            (width - gap * (across - 1)) / (across * columns),
            max(height - line_gap * (down - 1), 1) / (down * rows),
            largest,
        )
        cell = math.floor(cell) if cell >= 8 else cell
        return cls(Track(down, rows, cell, line_gap), Track(across, columns, cell, gap), tiles)

    def spot_at(self, point: QPointF) -> Spot | None:
        y = int(self.down.places(np.array([point.y()]))[0])
        x = int(self.across.places(np.array([point.x()]))[0])
        if x < 0 or y < 0:
            return None
        (line, row), (place, column) = divmod(y, self.down.cells), divmod(x, self.across.cells)
        tile = line * self.across.tiles + place
        return (tile, row, column) if tile < self.tiles else None

    def visible_cells(self, width: int, height: int) -> tuple[Array, Array]:
        """A row for each cell on screen: its spot, and the x and y of its centre."""
        line, row, y = (part[:, None] for part in self.down.visible(height))
        place, column, x = self.across.visible(width)
        tile, row, column, x, y = np.broadcast_arrays(
            line * self.across.tiles + place, row, column, x, y
        )
        real = tile < self.tiles
        return np.stack([tile, row, column], -1)[real], np.stack([x, y], -1)[real]

    def rect(self, tile: int, box: Box) -> QRectF:
        line, place = divmod(tile, self.across.tiles)
        return QRectF(
            self.across.start(place, box.columns.start),
            self.down.start(line, box.rows.start),
            len(box.columns) * self.across.cell,
            len(box.rows) * self.down.cell,
        )

    def render(
        self,
        picture: Picture,
        scale: ColourScale,
        size: tuple[int, int],
        ratio: float = 1.0,
        bright: Array | None = None,
        tinted: Array | None = None,
    ) -> Pixels:
        """`size` device pixels, clear between tiles. Cells that are not `bright` are faded."""
        # Each value is coloured once, however many pixels it covers.
        xs, x_of = self.across.sampled(size[0], ratio)
        ys, y_of = self.down.sampled(size[1], ratio)
        line, row = np.divmod(ys, self.down.cells)
        place, column = np.divmod(xs, self.across.cells)
        area = self.down.cells * self.across.cells
        step = area * picture.depth
        offsets = np.add.outer(
            line * self.across.tiles * step + row * self.across.cells, place * step + column
        )
        flat = picture.shown.reshape(-1)
        if picture.in_colour:
            planes = (flat.take(offsets + part * area, mode="clip") for part in range(3))
            pixels = scale.colour_pixels(*planes)
        else:
            pixels = scale.pixels(flat.take(offsets, mode="clip"))
        if bright is not None:
            faded = ~bright.reshape(-1).take(offsets, mode="clip")
            pixels[faded] = pixels[faded] >> 1 & 0x7F7F7F7F
        if tinted is not None:
            pixels[tinted.reshape(-1).take(offsets, mode="clip")] = _TINT
        pixels[offsets >= flat.size] = 0
        pixels[ys < 0] = 0
        pixels[:, xs < 0] = 0
        return pixels.take(x_of, axis=1).take(y_of, axis=0)
