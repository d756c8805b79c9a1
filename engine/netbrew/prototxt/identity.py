"""Which layer is which from one version of a net's text to the next."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from netbrew.prototxt.definition import LayerDefinition, NetDefinition

INPUTS_KEY = "#inputs"


def layer_keys(net: NetDefinition) -> dict[int | None, str]:
    """A key for each layer index: its name, and "name#2" for the second of that name."""
    keys: dict[int | None, str] = {}
    seen: Counter[str] = Counter()
    for layer in net.layers:
        name = layer.param.name.replace("#", "##")
        if layer.index is None:
            keys[None] = INPUTS_KEY
        else:
            seen[name] += 1
            keys[layer.index] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return keys


def follow_layers(old: NetDefinition, new: NetDefinition) -> dict[int | None, int | None]:
    """The new index of each layer that survived an edit, even if moved, changed or renamed."""
    likenesses: tuple[Callable[[LayerDefinition], Hashable], ...] = (
        lambda layer: id(layer.param),  # an edit leaves the messages of other layers as they were
        lambda layer: layer.index is None or layer.param.SerializePartialToString(),
        lambda layer: (layer.param.name, str(layer.param.include)),
        lambda layer: layer.param.name,
        lambda layer: (layer.param.type, layer.index),
    )
    followed: dict[int | None, int | None] = {}
    lost, unclaimed = list(old.layers), list(new.layers)
    for likeness in likenesses:
        waiting: defaultdict[Hashable, deque[int | None]] = defaultdict(deque)
        for layer in unclaimed:
            waiting[likeness(layer)].append(layer.index)
        for layer in lost:
            if alike := waiting.get(likeness(layer)):
                followed[layer.index] = alike.popleft()
        taken = set(followed.values())
        lost = [layer for layer in lost if layer.index not in followed]
        unclaimed = [layer for layer in unclaimed if layer.index not in taken]
    return followed
