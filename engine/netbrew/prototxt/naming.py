"""Names for new layers and blobs that no other has."""

from netbrew.prototxt import patching, values
from netbrew.prototxt.links import OPEN, LayerSlot, Links
from netbrew.prototxt.patching import Style
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.wording import unique_name


def uniquely_named(new: TextDocument, others: Links) -> list[str]:
    """The layer blocks of `new`, with layers and tops renamed so that they can join `others`."""
    own = Links(new.definition())
    # A name that only the other phase uses is free: that is how TRAIN and TEST layers pair up.
    phases = set().union(*own.states.values()) & {0, 1}
    rivals = [i for i, states in others.states.items() if len(phases) != 1 or phases <= states]
    layers_used = {others.params[index].name for index in rivals}
    blobs_used = {name for index in rivals for name in others.tops[index]}
    taken = own.names() | others.names()

    def fresh(wanted: str) -> str:
        name = unique_name(wanted, taken)
        taken.add(name)
        return name

    layer_names: dict[str, str] = {}
    blob_names: dict[str, str] = {}
    own_tops = {name for tops in own.tops.values() for name in tops}
    blocks = []
    for index, param in own.params.items():
        changes: list[tuple[str, int, str]] = []
        if param.name not in layer_names:
            layer_names[param.name] = fresh(param.name) if param.name in layers_used else param.name
        layer_name = layer_names[param.name]
        if layer_name != param.name:
            changes.append(("name", -1, layer_name))
        for slot, name in enumerate(own.bottoms[index]):
            if blob_names.get(name, name) != name:
                changes.append(("bottom", slot, blob_names[name]))
        for slot, name in enumerate(own.tops[index]):
            # A copy must not overwrite, in place, a blob of the net that it joins.
            if name not in blob_names and (name in blobs_used or name == OPEN):
                is_eponymous = name in (param.name, OPEN) or own.is_in_place(LayerSlot(index, slot))
                is_free = layer_name and layer_name not in blobs_used and layer_name not in own_tops
                own_tops.add(layer_name)
                blob_names[name] = layer_name if is_eponymous and is_free else fresh(name or "top")
            if blob_names.setdefault(name, name) != name:
                changes.append(("top", slot, blob_names[name]))
        blocks.append(_renamed(new, index, changes))
    return blocks


def _renamed(document: TextDocument, index: int, changes: list[tuple[str, int, str]]) -> str:
    """A layer's block with new names, each by its field and place. Patched, and not read again."""
    scope, text = document.scope(index), document.layer_text(index)
    nodes = {field: scope.node.named(field) for field in ("name", "bottom", "top")}
    is_plain = not scope.node.listed and all(
        nodes[field] and slot < len(nodes[field]) and not nodes[field][slot].listed
        for field, slot, _ in changes
    )
    if not is_plain:
        block = TextDocument(text, "net")
        for field, slot, name in changes:
            block.set_field(0, field if slot < 0 else f"{field}[{slot}]", name)
        return block.text
    patches = [
        patching.replace_value(scope.text, nodes[field][slot], values.quote(name), Style())
        for field, slot, name in changes
    ]
    return patching.apply(text, patches, -scope.node.start)
