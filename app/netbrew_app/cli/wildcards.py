"""Expands * and ? on Windows, whose shells leave that to the program."""

import glob
import sys

_SHELL_EXPANDS = sys.platform != "win32"


def expanded(words: list[str]) -> list[str]:
    if _SHELL_EXPANDS:
        return words
    return [match for word in words for match in _matches(word) or [word]]


def _matches(word: str) -> list[str]:
    if word.startswith("-") or not {"*", "?"} & set(word):
        return []
    # Unlike * and ?, a bracket may be part of a name there: "photos [2024]".
    return sorted(glob.glob(word.replace("[", "[[]")))  # noqa: PTH207 (it takes any path)
