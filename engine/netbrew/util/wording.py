"""How counts, lists, numbers and names are written for people, and how typed numbers are read."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Container, Iterable

from netbrew.errors import NetbrewError

_NUMBERED = re.compile(r"([^\W\d]+)(\d{0,6})")
_PLAIN = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?%?")
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[,.'’\s])\d{3}(?:(?P=mark)\d{3})*(?P<rest>[.,]\d+)?"
)


def plural(count: int, one: str, many: str = "") -> str:
    """The count with its noun: "1 layer", "1,200 layers"."""
    return f"{count:,} {noun_for(count, one, many)}"


def noun_for(count: float, one: str, many: str = "") -> str:
    """The word alone, for a sentence that has the count elsewhere. Verbs work too."""
    return one if count == 1 else many or f"{one}s"


def listed(
    items: Iterable[object], most: int = 5, *, quoted: bool = False, last: str = "and"
) -> str:
    """Gives "a, b and c", or past `most` items "a, b and 7 more"."""
    words = [f'"{item}"' if quoted else str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def format_number(value: float, digits: int = 4) -> str:
    """Short, with a true minus sign. Whole numbers, such as labels and indices, stay whole."""
    value = float(value)
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value.is_integer() and abs(value) < 1e7:
        text = str(int(value))
    elif 10**digits <= abs(value) < 1e5:
        text = f"{value:.0f}"
    else:
        mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
        text = f"{mantissa}e{int(exponent)}" if exponent else mantissa
    return text.replace("-", "−")


def format_amount(value: float, digits: int = 5) -> str:
    """For a quantity in the user's own units, such as a price: "1,250,000", never "1.25e6"."""
    if 1000 <= abs(value) < 1e12:
        decimals = max(digits - len(f"{abs(value):.0f}"), 0)
        return f"{round(float(value), decimals):,.15g}".replace("-", "−")
    return format_number(value, digits)


def format_count(count: float) -> str:
    """Such as 431 k or 61 M."""
    return _with_prefix(count, "").rstrip()


def format_bytes(count: float) -> str:
    """Such as 431 kB or 61 MB."""
    return _with_prefix(count, "B")


def _with_prefix(count: float, unit: str) -> str:
    for prefix in ("", "k", "M", "G"):
        if count < 999.5:
            return f"{count:.3g} {prefix}{unit}"
        count /= 1000
    return f"{count:,.1f} T{unit}"


def unique_name(
    wanted: str, taken: Container[str] | Callable[[str], bool], separator: str | None = None
) -> str:
    """`wanted` if it is free; else "conv1" counts on to "conv2", and "a/1x1" becomes "a/1x1_2".

    With a `separator` the number is always a new one, as suits files: "cifar10" gives "cifar10_2".
    """
    is_taken = taken if callable(taken) else taken.__contains__
    if not is_taken(wanted):
        return wanted
    stem, first = wanted + ("_" if separator is None else separator), 2
    if separator is None and (numbered := _NUMBERED.fullmatch(wanted)):
        stem, first = numbered[1], int(numbered[2] or 1) + 1
    return next(name for n in itertools.count(first) if not is_taken(name := f"{stem}{n}"))


def parse_number(text: str, *, whole: bool = False) -> float:
    """One number as people type it: 0.1, 0,1, 1e-3, 1/255, 20%, 10 000. Never inf or NaN.

    "1,500" is 1500 if the number must be `whole`, and otherwise refused as ambiguous.
    """
    above, is_fraction, below = text.strip().removesuffix("%").partition("/")
    try:
        number = _read(above, whole) / (_read(below, whole) if is_fraction else 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if text.rstrip().endswith("%"):
        number /= 100
    if not math.isfinite(number):
        example = "100" if whole else "0.01 or 1/255"
        raise NetbrewError(f'"{text.strip()[:40]}" is not a number. Write one such as {example}.')
    if whole and not number.is_integer():
        raise NetbrewError(f'"{text.strip()[:40]}" is not a whole number. Round it.')
    return number


def parse_whole_number(text: str) -> int:
    """Exact even where a float is not, as a 64-bit seed needs."""
    digits = text.strip()
    is_plain = digits.isdecimal() and len(digits) < 40
    return int(digits) if is_plain else int(parse_number(text, whole=True))


def _read(text: str, whole: bool) -> float:
    text = text.strip().replace("−", "-")
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (grouped["rest"] or "").startswith(mark := grouped["mark"]):
        could_be_decimal = mark in ".," and text.count(mark) == 1 and not grouped["rest"]
        if could_be_decimal and whole == (mark == "."):
            raise NetbrewError(
                f'"{text}" is ambiguous: the mark may be a decimal one or may group thousands. '
                f"Write {text.replace(mark, '')} or {float(text.replace(',', '.')):g}."
            )
        if whole or not could_be_decimal:
            text = text.replace(mark, "")
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text):
        raise ValueError(text)
    return float(text)


def parse_numbers(text: str, *, whole: bool = False, count: int | None = None) -> list[float]:
    """Several numbers, parted as `split_values` says."""
    return [parse_number(w, whole=whole) for w in split_values(text, whole=whole, count=count)]


def split_values(text: str, *, whole: bool = False, count: int | None = None) -> list[str]:
    """The values in a typed list, with points for any decimal commas.

    Spaces, semicolons and commas part values. But as in `parse_number`, "0,1" is one value, and
    "0,1 0,01" two. Such commas part values only if the text shows it ("1,2,3", "0,0.5", "[0,1]"),
    if the values are `whole`, or if only that gives the `count` wanted.
    """
    text = text.replace("−", "-")
    words = [bare for word in re.findall(r"[^\s;\[\]()]+", text) if (bare := word.strip(","))]
    parted = [part for word in words for part in word.split(",") if part]
    with_commas = [word for word in words if "," in word]
    can_be_decimal = not whole and all(map(_DECIMAL_COMMA.fullmatch, with_commas))
    is_code = re.search(r"[.\[(]", text) and ";" not in text
    if can_be_decimal and not is_code and count != len(parted):
        for word in with_commas:
            parse_number(word)  # refuses "1,500"
        return [word.replace(",", ".") for word in words]
    if any(re.search(r",0\d", word) for word in with_commas):
        raise NetbrewError(
            "Commas separate the values here. Write decimals with a point, and thousands "
            "without a comma."
        )
    return parted


def round_ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers for an axis."""
    if not 0 < high - low < math.inf:
        return []
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(
        power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= most * 1.01
    )
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
