"""Moves a net that is written inside its solver into a document of its own."""

import textwrap

from netbrew.prototxt.document import Document

_FILE_FIELDS = {"net_param": "net", "train_net_param": "train_net"}


def has_inline_net(solver: Document) -> bool:
    return solver.parses and any(solver.scope(None).node.named(name) for name in _FILE_FIELDS)


def move_net_out(solver: Document, net: Document) -> None:
    """The net's text is moved as it is, comments and all."""
    scope = solver.scope(None)
    for inline, file_field in _FILE_FIELDS.items():
        for node in scope.node.named(inline)[:1]:
            body = scope.text[node.value_start + 1 : node.end - 1]
            net.text = textwrap.dedent(body).strip("\r\n ") + ("\r\n" if "\r\n" in body else "\n")
            net.encoding = solver.encoding
            solver.clear_field(None, inline)
            solver.set_field(None, file_field, "net.prototxt")
            return
