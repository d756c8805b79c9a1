"""Nanoseconds for a unit of each kind of work, as `tests/benchmarks/fit_costs.py` prints them."""

from netbrew.jit import LANES

_IS_WIDE = LANES > 8

CACHE = (192 if _IS_WIDE else 96) * 1024  # floats that stay in a core's second cache

_BY_WIDTH = {  # with up to 8 lanes, and with 16
    "cell traffic": (0.015, 0.044),
    "copies": (0.25, 0.12),
    "diff moves": (0.47, 0.36),
    "distant weight traffic": (0.05, 0.064),
    "gradient products": (0.011, 0.0061),
    "jobs": (10.0, 51.0),
    "lanewise products": (0.32, 0.44),
    "middling products": (0.24, 0.25),
    "narrow products": (0.38, 0.35),
    "planar products": (0.14, 0.22),
    "planar tiles": (2.2, 2.5),
    "planar weights": (0.21, 0.12),
    "runs": (2.5, 1.9),
    "shared sums": (0.91, 0.78),
    "source moves": (0.16, 0.12),
    "source spills": (0.11, 0.13),
    "spilt cell traffic": (0.014, 0.0),
    "spilt results": (0.1, 0.074),
    "steps": (15.0, 21.0),
    "target moves": (0.36, 0.32),
    "tiles": (0.44, 0.3),
    "transforms": (1.2, 2.1),
    "weight moves": (1.0, 0.76),
    "weight spills": (0.16, 0.065),
    "weight traffic": (0.0026, 0.0085),
    "weight transforms": (2.6, 3.5),
    "wide products": (0.24, 0.24),
}
PRICES = {kind: prices[_IS_WIDE] for kind, prices in _BY_WIDTH.items()}
