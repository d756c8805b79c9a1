"""Names that are unique within an export."""

import keyword
import re
from collections.abc import Iterable


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def unique(self, stem: str) -> str:
        name = stem
        while name in self._counts:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._counts[name] = 1
        return name

    def identifier(self, text: str, fallback: str) -> str:
        """A Python name that resembles the user's text, and can be nothing but a name."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
        if not stem[:1].isalpha() or keyword.iskeyword(stem):
            stem = f"{fallback}_{stem}".rstrip("_")
        return self.unique(stem)


def file_stem(blob: str) -> str:
    """A blob's name as a file's."""
    return re.sub(r"[^\w.-]", "_", blob).strip("._") or "blob"
