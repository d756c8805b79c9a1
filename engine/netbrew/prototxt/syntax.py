"""Protobuf's text format as a tree of fields with their spans. Knows no schema."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

MAX_DEPTH = 50
_HOPELESS = 100  # errors in one piece of text

CURLY_QUOTES = "“”„‘’"
COMMENT = r"\#[^\r\n]*"
STRING = (
    r""""(?:[^"\\\r\n]|\\[^\r\n])*+"|'(?:[^'\\\r\n]|\\[^\r\n])*+'"""
    r"""|"[^"\r\n]*\\\""""  # a Windows folder, whose last backslash would swallow the quote
    r"""|["“”„][^"“”„\r\n]*["“”]|[‘’][^'‘’\r\n]*['‘’]"""
)
# Outside a string too this opens none, or a line full of them would be scanned over and over.
ESCAPED_QUOTE = r"""\\["']"""
_TOKEN = re.compile(
    rf"(?:[ \t\r\n\f\v]++|{COMMENT})*+"
    rf"(?:(?P<word>[A-Za-z0-9_.+]+(?:-[A-Za-z0-9_.+]+)*|-[ \t]*[A-Za-z0-9_.+-]+)"
    rf"|(?P<string>{STRING})|(?P<space>[\s\u200b\ufeff]+)|(?P<sign>{ESCAPED_QUOTE}|.)|(?P<end>\Z))",
    re.DOTALL,
)
_CLOSER = {"{": "}", "<": ">"}
_LINE_END = re.compile(r"[\r\n]|\Z")


@dataclass(slots=True, eq=False)
class Node:
    """One value of one field. `dim: [1, 2]` gives two nodes, which share `listed`."""

    name: str
    start: int  # of the name
    value_start: int  # of the scalar, or of the opening brace
    end: int
    pieces: tuple[str, ...] = ()  # a scalar as written: one word, or strings side by side
    children: list[Node] | None = None
    listed: Node | None = None  # spans the whole of `name: [...]`

    @property
    def is_quoted(self) -> bool:
        return bool(self.pieces) and self.pieces[0][0] in "\"'" + CURLY_QUOTES

    def named(self, name: str) -> list[Node]:
        return [child for child in self.children or () if child.name == name]


@dataclass(frozen=True)
class Flaw:
    offset: int
    message: str


@dataclass(frozen=True)
class Tree:
    root: Node
    error: Flaw | None  # only the first: those after it are mostly its echoes
    odd_space: Flaw | None


def parse(text: str) -> Tree:
    """Reads on after an error, so that the tree holds whatever could be understood."""
    parser = _Parser(text)
    root = Node("", 0, -1, len(text), children=[])
    parser.fields(root, "", 0)
    return Tree(root, parser.error, parser.odd_space)


def count_lines(text: str, start: int = 0, end: int | None = None) -> int:
    """The line ends in a stretch of text, in any system's spelling."""
    returns = text.count("\r", start, end)
    return text.count("\n", start, end) + (returns and returns - text.count("\r\n", start, end))


def line_start(text: str, offset: int) -> int:
    feed = text.rfind("\n", 0, offset)
    return max(feed, text.rfind("\r", feed + 1, offset)) + 1


def line_end(text: str, offset: int) -> int:
    found = _LINE_END.search(text, offset)
    return found.start() if found else len(text)


def indent_at(text: str, offset: int) -> str:
    line = text[line_start(text, offset) : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_line(text: str, offset: int) -> bool:
    return not text[line_start(text, offset) : offset].strip()


def shorten(text: str, limit: int = 40) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.error: Flaw | None = None
        self.odd_space: Flaw | None = None
        self.failures = 0
        self.kind = self.token = ""
        self.start = self.end = self.previous_end = 0
        self.advance()

    def advance(self, position: int | None = None) -> None:
        self.previous_end = self.end
        position = self.end if position is None else position
        while (found := _TOKEN.match(self.text, position)) and found.lastgroup == "space":
            position = found.end()
            self.odd_space = self.odd_space or Flaw(
                found.start("space"),
                f"This line holds {_describe(found['space'][0])}, probably pasted from a web "
                "page. Netbrew reads it as a space, but Caffe refuses it: type a plain space.",
            )
        assert found is not None and found.lastgroup is not None  # the pattern matches anything
        self.kind = found.lastgroup
        self.start, self.end = found.span(self.kind)
        self.token = found[self.kind]

    def fail(self, offset: int, message: str) -> None:
        self.error = self.error or Flaw(offset, message)
        self.failures += 1
        if self.failures == _HOPELESS:
            self.end = len(self.text)  # not prototxt at all, so the next token is the last

    def fields(self, parent: Node, closer: str, depth: int) -> None:
        assert parent.children is not None
        while self.kind != "end":
            if self.token in ("}", ">"):
                if self.token != closer:
                    self.fail(self.start, _stray_closer(self.token, closer))
                if closer:
                    parent.end = self.end
                    self.advance()
                    return
                self.advance()
            elif self.kind == "word" and self.token.isidentifier():
                self.field(parent.children, depth)
                if self.token in (",", ";"):
                    self.advance()
            else:
                self.fail(self.start, self.not_a_name(parent))
                self.skip_line()
        if closer:
            parent.end = self.previous_end
            if self.error is None:
                culprit = next(self.misaligned(parent), parent)
                self.fail(
                    culprit.start,
                    f'The block "{shorten(culprit.name)}" is never closed. '
                    f"Add a {closer} after its last field.",
                )

    def field(self, siblings: list[Node], depth: int) -> None:
        name, start = self.token, self.start
        self.advance()
        has_colon = self.token in (":", "=", "：")
        if has_colon:
            if self.token != ":":
                self.fail(self.start, f'"{self.token}" cannot follow a name. Use a plain colon.')
            self.advance()
        elif self.token not in ("{", "<", "["):
            self.fail(
                start,
                f'"{shorten(name)}" is followed by neither a colon nor a brace. Write '
                f'"{shorten(name)}: value" or "{shorten(name)} {{ … }}"; a comment starts with #.',
            )
        if self.token == "[":
            self.values(name, start, siblings, depth)
        elif node := self.value(name, start, depth):
            siblings.append(node)

    def values(self, name: str, start: int, siblings: list[Node], depth: int) -> None:
        whole = Node(name, start, self.start, self.end)
        self.advance()
        while self.token != "]" and (node := self.value(name, start, depth)):
            node.listed = whole
            siblings.append(node)
            if self.token != ",":
                break
            self.advance()
            if self.token == "]":
                self.fail(self.previous_end, "A list cannot end in a comma. Remove it.")
        if self.token == "]":
            self.advance()
        else:
            self.fail(
                start,
                f'The list of "{shorten(name)}" is not closed. '
                "Put commas between its values and ] after the last.",
            )
        whole.end = self.previous_end

    def value(self, name: str, start: int, depth: int) -> Node | None:
        node = Node(name, start, self.start, self.end)
        if self.token in _CLOSER:
            if depth >= MAX_DEPTH:
                self.fail(start, f"Blocks are nested more than {MAX_DEPTH} deep. Check the braces.")
                self.advance(len(self.text))
                return None
            closer, node.children = _CLOSER[self.token], []
            self.advance()
            self.fields(node, closer, depth + 1)
        elif self.kind == "string":
            pieces = []
            while self.kind == "string":
                pieces.append(self.token)
                node.end = self.end
                self.advance()
            node.pieces = tuple(pieces)
        elif self.kind == "word" and not self.at_next_field():
            node.pieces = (self.token,)
            self.advance()
        else:
            if self.kind in ("word", "end") or self.token in ("}", ">", ",", ";"):
                self.fail(start, f'"{shorten(name)}" has no value. Give one after the colon.')
            else:
                self.fail(self.start, self.bad_sign())
                self.skip_line()
            return None
        return node

    def at_next_field(self) -> bool:
        """Whether the word in a value's place really names the field on the next line."""
        if not count_lines(self.text, self.previous_end, self.start):
            return False
        return self.text[self.end : self.end + 20].lstrip(" \t")[:1] in (":", "{")

    def skip_line(self) -> None:
        """Drops the rest of the line, up to any brace that closes a block."""
        stop = line_end(self.text, self.start)
        self.advance()
        while self.start < stop and self.token != "}":
            self.advance()

    def not_a_name(self, parent: Node) -> str:
        last = parent.children[-1] if parent.children else None
        if last and self.token[0].isdigit() and self.text[last.end : self.start] == ",":
            return (
                f'"{shorten(self.text[last.value_start : self.end])}" is not a number. Write '
                "decimals with a point and thousands without commas; a list goes in [brackets]."
            )
        if self.token in ("{", "<"):
            return f"This {self.token} has no name before it. Name the block or remove it."
        if self.kind == "sign":
            return self.bad_sign()
        return (
            f"A field's name should come here, not {shorten(self.token)}. "
            'Write each field as "name: value", with one value.'
        )

    def bad_sign(self) -> str:
        if self.token in "\"'" + CURLY_QUOTES:
            return "A quote opens here and is not closed on this line. Add the closing quote."
        if self.text.startswith(("//", "/*", "%"), self.start):
            return "A comment must start with #. Put # at its start, on each of its lines."
        if self.token in "−–—":
            return f"{self.token} is a typographic dash. Type a plain minus sign."
        return (
            f"There is {_describe(self.token[0])} where none belongs. "
            "Remove it; text goes in quotes, and a comment starts with #."
        )

    def misaligned(self, parent: Node) -> Iterator[Node]:
        """Blocks closed by a brace that, to judge by its indentation, was meant for another."""
        for node in parent.children or ():
            if node.children is not None:
                yield from self.misaligned(node)
                own, closing = (indent_at(self.text, at) for at in (node.start, node.end - 1))
                if len(closing) < len(own):
                    yield node


def _stray_closer(found: str, expected: str) -> str:
    if expected:
        return f"This block must be closed by {expected}, not {found}. Replace it."
    return f"This {found} closes nothing. Remove it, or look above for one that came too early."


def _describe(character: str) -> str:
    if character.isascii() and character.isprintable():
        return f'a "{character}"'
    name = unicodedata.name(character, "control character").lower()
    return f"the character U+{ord(character):04X} ({name})"
