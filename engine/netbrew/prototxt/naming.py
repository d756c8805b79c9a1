"""Names for new layers and blobs that no other has."""

from netbrew.prototxt.links import OPEN, LayerSlot, Links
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
        block = TextDocument(new.layer_text(index), "net")
        if param.name not in layer_names:
            layer_names[param.name] = fresh(param.name) if param.name in layers_used else param.name
        layer_name = layer_names[param.name]
        if layer_name != param.name:
            block.set_field(0, "name", layer_name)
        for slot, name in enumerate(own.bottoms[index]):
            if blob_names.get(name, name) != name:
                block.set_field(0, f"bottom[{slot}]", blob_names[name])
        for slot, name in enumerate(own.tops[index]):
            # A copy must not overwrite, in place, a blob of the net that it joins.
            if name not in blob_names and (name in blobs_used or name == OPEN):
                is_eponymous = name in (param.name, OPEN) or own.is_in_place(LayerSlot(index, slot))
                is_free = layer_name and layer_name not in blobs_used and layer_name not in own_tops
                own_tops.add(layer_name)
                blob_names[name] = layer_name if is_eponymous and is_free else fresh(name or "top")
            if blob_names.setdefault(name, name) != name:
                block.set_field(0, f"top[{slot}]", blob_names[name])
        blocks.append(block.text)
    return blocks
