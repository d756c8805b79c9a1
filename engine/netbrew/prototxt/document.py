"""A prototxt file that can be edited as a graph."""

from netbrew.prototxt.text_document import TextDocument


class Document(TextDocument):
    """A net or solver file. Edits change only the text that they must."""
