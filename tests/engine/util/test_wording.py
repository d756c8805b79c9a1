import pytest

from netbrew.errors import NetbrewError
from netbrew.util import wording


def test_counts_and_lists():
    assert [wording.plural(n, "class", "classes") for n in (1, 1200)] == [
        "1 class",
        "1,200 classes",
    ]
    assert [wording.listed("abcd"[:n], 3) for n in range(5)] == [
        "", "a", "a and b", "a, b and c", "a, b, c and 1 more"
    ]  # fmt: skip
    assert wording.listed("ab", quoted=True, last="or") == '"a" or "b"'


def test_numbers_are_written_short():
    assert [wording.format_count(n) for n in (12, 431_080, 999_600)] == ["12", "431 k", "1 M"]
    assert [wording.format_bytes(n) for n in (12, 2.5e12)] == ["12 B", "2.5 TB"]
    amounts = [wording.format_amount(n) for n in (1250000.4, -1234.56, 0.25)]
    assert amounts == ["1,250,000", "−1,234.6", "0.25"]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0,1", 0.1), (" 0,001 ", 0.001), ("1.500", 1.5), ("−1e-3", -0.001), ("1/4", 0.25),
        ("20 %", 0.2), ("10 000", 1e4), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("007", 7),
        ("1,000,000", 1e6), (",5", 0.5), ("１２", 12),
    ],
)  # fmt: skip
def test_a_typed_number(text, number):
    assert wording.parse_number(text) == number


def test_a_number_reads_the_same_alone_and_in_a_list():
    assert wording.parse_numbers("0,1") == [wording.parse_number("0,1")]


@pytest.mark.parametrize("text", ["", "x", "1/0", "nan", "inf", "1e999", "1,500", "1,2,3", "1_0"])
def test_what_is_not_one_number_is_refused(text):
    with pytest.raises(NetbrewError, match=r"not a number|ambiguous"):
        wording.parse_number(text)


def test_whole_numbers():
    typed = ["10,000", "1e4", "10 000", "10000.0"]
    assert {wording.parse_whole_number(text) for text in typed} == {10000}
    assert wording.parse_whole_number(str(2**63 - 1)) == 2**63 - 1
    for text, cause in [("10.000", "ambiguous"), ("0,5", "not a whole")]:
        with pytest.raises(NetbrewError, match=cause):
            wording.parse_whole_number(text)


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("0,1 0,01", {}, "0.1 0.01"), ("0,1; 0,01", {}, "0.1 0.01"), ("0,1, 0,01", {}, "0.1 0.01"),
        ("0.1,0.01", {}, "0.1 0.01"), ("0, 1", {}, "0 1"), ("[0,1]", {}, "0 1"),
        ("104,117,123", {}, "104 117 123"), ("SGD,Adam", {}, "SGD Adam"),
        ("32,64", {"whole": True}, "32 64"), ("1,2\n3,4", {"count": 4}, "1 2 3 4"),
    ],
)  # fmt: skip
def test_lists(text, options, values):
    assert wording.split_values(text, **options) == values.split()


@pytest.mark.parametrize("text", ["0,1,0,01", "0.1 0,01", "100,200"])
def test_ambiguous_lists_are_refused(text):
    with pytest.raises(NetbrewError, match=r"Commas separate|ambiguous"):
        wording.split_values(text)


def test_unique_names():
    taken = {"conv1", "conv2", "a/1x1", "cifar10"}
    assert [wording.unique_name(n, taken) for n in ("x", "conv1", "a/1x1")] == [
        "x",
        "conv3",
        "a/1x1_2",
    ]
    assert wording.unique_name("cifar10", lambda name: name in taken, "_") == "cifar10_2"
