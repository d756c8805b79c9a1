"""Several convolutions in one launch, which hand rows to each other through scratch memory."""

from __future__ import annotations

from netbrew.jit import LANES, FloatPtr, IntPtr, kernel
from netbrew.jit.simd import floats, store
from netbrew.kernels.channels_last.tile import multiply

# A row of `calls` has the arguments of one `multiply`. Its pointers are offsets: into `scratch`
# where FROM_SCRATCH or TO_SCRATCH say so, and for the rows and settings, into `tables`.
FROM_SCRATCH, TO_SCRATCH, SETTINGS, ROWS, TARGET_ROWS, SHORTCUT_ROWS, CELLS = range(7)
WEIGHTS, CONSTANTS, CHANNEL, COUNT, SOURCE, CALL_SIZE = range(7, 13)


@kernel
def convolve_chain(
    part: int,
    parts: int,
    first_calls: IntPtr,
    calls: IntPtr,
    tables: IntPtr,
    padding: IntPtr,
    padding_runs: int,
    source: FloatPtr,
    weights: FloatPtr,
    constants: FloatPtr,
    target: FloatPtr,
    shortcut: FloatPtr,
    scratch: FloatPtr,
) -> None:
    """`padding` has the start and the end of each run of zeros in `scratch`."""
    for run in range(padding_runs):
        for at in range(padding[2 * run], padding[2 * run + 1], LANES):
            store(scratch, at, floats(0))
    for number in range(first_calls[part], first_calls[part + 1]):
        call = calls + number * CALL_SIZE
        multiply(
            (scratch if call[FROM_SCRATCH] else source) + call[SOURCE],
            weights + call[WEIGHTS],
            constants + call[CONSTANTS],
            (scratch if call[TO_SCRATCH] else target) + call[CHANNEL],
            shortcut + call[CHANNEL],
            weights + call[CALL_SIZE + WEIGHTS],
            tables + call[ROWS],
            tables + call[TARGET_ROWS],
            tables + call[SHORTCUT_ROWS],
            tables + call[SETTINGS],
            0,
            call[CELLS],
            call[COUNT],
        )
