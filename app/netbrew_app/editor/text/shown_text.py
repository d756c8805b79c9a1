"""A document's text as Qt can hold it, and the way back that leaves all else untouched."""

from __future__ import annotations

import bisect
import re

# Qt takes these for structure, so a stand-in of the same length is shown.
_RESERVED = re.compile("[\u2028\u2029\ufdd0\ufdd1\ufffc\ufeff\x00\ud800-\udfff]")
_CRLF = re.compile("\r\n")


class ShownText:
    """There are three kinds of place: offsets in `source`, offsets in `text`, Qt's positions."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.text = _RESERVED.sub("\ufffd", source.replace("\r\n", "\n").replace("\r", "\n"))
        pairs = (found.start() for found in _CRLF.finditer(source))
        self._pairs = [at - before for before, at in enumerate(pairs)]  # as offsets in `text`

    def source_offset(self, offset: int) -> int:
        return offset + bisect.bisect_left(self._pairs, offset)

    def position(self, offset: int) -> int:
        """Qt counts an emoji as two."""
        return qt_length(self.text[:offset])

    def offset(self, position: int) -> int:
        if self.text.isascii():
            return position
        return len(self.text.encode("utf-16-le")[: 2 * position].decode("utf-16-le", "ignore"))

    def edited(self, text: str, newline: str) -> str:
        """The source with the one change that turned `self.text` into `text`."""
        start, old_end, new_end = difference(self.text, text)
        before, after = self.source_offset(start), self.source_offset(old_end)
        return (
            self.source[:before] + text[start:new_end].replace("\n", newline) + self.source[after:]
        )


def qt_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def difference(old: str, new: str) -> tuple[int, int, int]:
    """Where the two begin to differ, and where that ends in each."""
    start = _shared(old, new)
    tail = _shared(old[start:][::-1], new[start:][::-1])
    return start, len(old) - tail, len(new) - tail


def _shared(first: str, second: str) -> int:
    """The length of their common beginning, by halving, since slices compare at C's speed."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        if first[low:middle] == second[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
