"""A name for a layer that is the same in its TRAIN and TEST nets and in their replays."""

from collections import Counter
from typing import NamedTuple


class LayerKey(NamedTuple):
    """Names a layer across nets, phases and edits of the file."""

    name: str
    repeat: int = 0  # how many earlier layers of its phase have the same name


def keys_of(names: list[str]) -> list[LayerKey]:
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append(LayerKey(name, seen[name]))
        seen[name] += 1
    return keys
