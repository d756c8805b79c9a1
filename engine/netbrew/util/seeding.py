"""The seed of a net or solver that was given none."""

import operator
import secrets

import numpy as np

_seeds: np.random.Generator | None = None


def set_random_seed(seed: int) -> None:
    """Makes the nets and solvers created from now on repeat, unless they have a random_seed."""
    global _seeds  # pycaffe's API leaves no other place for it
    _seeds = np.random.default_rng(operator.index(seed) % 2**64)


def next_seed() -> int:
    return secrets.randbits(31) if _seeds is None else int(_seeds.integers(2**31))
