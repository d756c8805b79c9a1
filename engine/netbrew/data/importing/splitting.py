"""Divides samples into a training and a test part, each shuffled."""

from __future__ import annotations

import numpy as np

from netbrew.data.importing.reader import ImportOptions, Reader
from netbrew.data.source import Array, Indexes

DEFAULT_TEST_SHARE = 0.2


def split(
    reader: Reader, classes: Indexes, is_test: Array, options: ImportOptions
) -> tuple[Indexes, Indexes]:
    """`is_test` marks the source's own test part."""
    random = np.random.default_rng(options.seed)
    if options.test_share is None and is_test.any() and not is_test.all():
        reader.notes.append("The source's own test part was kept.")
    else:
        share = DEFAULT_TEST_SHARE if options.test_share is None else options.test_share
        is_test = choose_test(classes, share, random)
    return shuffled_parts(is_test, random)


def choose_test(classes: Indexes, share: float, random: np.random.Generator) -> Array:
    """Marks that share of each class, as nearly as can be, and never a class's last sample."""
    counts = np.bincount(classes)
    exact = counts * share
    quotas = np.floor(exact + 1e-9).astype(np.int64)
    wanted = max(round(len(classes) * share), share > 0)
    # Classes with no test sample yet come first, then those that rounding cost the most.
    by_claim = np.lexsort((quotas - exact, quotas > 0))
    quotas[by_claim[quotas[by_claim] < counts[by_claim] - 1][: max(wanted - quotas.sum(), 0)]] += 1
    shuffled = random.permutation(len(classes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    is_test = np.zeros(len(classes), bool)
    is_test[grouped] = ranks < np.repeat(quotas, counts)
    return is_test


def shuffled_parts(is_test: Array, random: np.random.Generator) -> tuple[Indexes, Indexes]:
    return random.permutation(np.flatnonzero(~is_test)), random.permutation(np.flatnonzero(is_test))
