import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import colour_folders, everything, noise

ROWS = [(1.5, 1200.25, "oak"), (-0.25, 3.0, "élm"), (2.0, 40.5, "oak"), (7.125, 5.0, "élm")] * 3
HEADER = "height,weight,tree\n"
BODY = "".join(f"{a},{b},{label}\n" for a, b, label in ROWS)
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def imported(folder, content, **options):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    options = ImportOptions(**{"test_share": 0, **options})
    return import_dataset(folder / "t.csv", folder / "out", options)


def rows_of(dataset):
    inputs, labels = everything(dataset.train)
    names = dataset.class_names
    labels = [names[label] for label in labels] if names else labels[:, 0].tolist()
    return sorted((*x.ravel().tolist(), y) for x, y in zip(inputs, labels, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        BODY,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("é", "e\u0301", 1),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , ").encode("cp1252"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";"),
        "".join(f"{a:8}{b:10}  {label}\n" for a, b, label in ROWS),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("-", "−"),
        EUROPEAN,
        EUROPEAN.replace("1200", "1.200"),
        EUROPEAN.replace("1200", "1\u00a0200"),
        "sep=;\n" + EUROPEAN,
        "Trees, measured in 2020;;\n;;\n" + EUROPEAN + ";;\n",
        "Trees\nExported 2020-01-01\n\n" + CLEAN.replace("oak\n", "oak\n\n"),
        "Trees, north wood, spring\n" + CLEAN,
        "Trees\n" + BODY,
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        "# made by savetxt on Monday\n# a b label\n" + BODY.replace(",", " ") + "# the end\n",
        "# height weight tree\n" + BODY,
        "0,1,2\n" + BODY,
        CLEAN.replace("1.5", "１．５"),
        "h,w,tree,remarks\n" + BODY.replace("\n", ",checked\n"),
        "h,w,seen,tree\n"
        + "".join(f"{a},{b},{n + 1}.05.2020,{c}\n" for n, (a, b, c) in enumerate(ROWS)),
        "0,1,tree\n" + BODY,
        ",0,1,2\n" + "".join(f"{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(ROWS)),
        "PassengerId,h,w,tree\n"
        + "".join(f"{n + 892},{a},{b},{c}\n" for n, (a, b, c) in enumerate(ROWS)),
        "Lfd,h,w,tree\n" + "".join(f"{n + 1},{a},{b},{c}\n" for n, (a, b, c) in enumerate(ROWS)),
        "h,notes,w,tree\n" + BODY.replace(",", ",,").replace(",,o", ",o").replace(",,é", ",é"),
        "h,w,tree,category\n" + BODY.replace("\n", ",\n"),
        "h,w,tree,notes\n" + BODY.replace("\n", ",\n").replace(",\n", ",check\n", 2),
        "h,w,tree,notes\n" + BODY.replace("\n", ",NA\n"),
        CLEAN.replace("oak", "Oak", 1).replace("élm", "ÉLM", 2),
        CLEAN[: len(HEADER) + len(BODY) // 3] * 3,
        "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
        "label,h,w\n" + "".join(f"{label},{a},{b}\n" for a, b, label in ROWS),
        "".join(f"{label},{a},{b}\n" for a, b, label in ROWS),
        ",0,1,label\n" + "".join(f"{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(ROWS)),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_set(tmp_path, content):
    result = imported(tmp_path, content)
    assert rows_of(result.dataset) == sorted(ROWS) and not result.skipped


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a;label\n1,234;x\n5,678;y\n", ':2: "1,234".*ambiguous'),
        ("a;label\n1.234;x\n5.678;y\n", ':2: "1.234".*ambiguous'),
        (EUROPEAN + "1.5;2;oak\n", ":14: .*decimal point"),
        (CLEAN + "1,5,2,oak\n", ":14: .*4 cells"),
        (CLEAN + "tall,2,oak\n", ':14: "tall" in column "height" is not a number'),
        (HEADER + "".join(f"{a},{b}%,{c}\n" for a, b, c in ROWS), '"weight".*without units'),
        (HEADER + "".join(f"{a},{b} kg,{c}\n" for a, b, c in ROWS), '"weight".*without units'),
        (CLEAN + '1,2,"oak\n3,4,oak\n', ":14: .*quotation mark"),
        (CLEAN.replace(".", ","), "cells"),
        (CLEAN.replace("1.5", "about 1.5", 1), ':2: "about 1.5" in column "height"'),
        (BODY.replace("1.5", "about 1.5", 1), ':1: "about 1.5"'),
        ("a,price\n" + "".join(f"{n % 3},${n}00\n" for n in range(9)), '"price".*without units'),
        (HEADER, "no rows"),
        ("", "No table"),
        (b"\x00\x01\x02" * 50 + b"\xff", "not a text file|No table"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, words):
    with pytest.raises(NetbrewError, match=words):
        imported(tmp_path, content)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("mark", "value"), [(",", 1.125), (".", 1125)])
def test_the_decimal_mark_can_be_stated(tmp_path, mark, value):
    dataset = imported(tmp_path, "a;label\n1,125;x\n2;y\n", decimal=mark).dataset
    assert (value, "x") in rows_of(dataset)


@pytest.mark.parametrize(
    ("names", "codec"), [(["кошка", "собака"], "cp1251"), (["いぬ", "ねこ"], "cp932")]
)
def test_a_code_page_is_guessed_and_named(tmp_path, names, codec):
    result = imported(
        tmp_path, CLEAN.replace("oak", names[0]).replace("élm", names[1]).encode(codec)
    )
    assert result.dataset.class_names == names
    assert f'read as {codec}, which gives "{names[0]}" and' in result.remarks[0]


def test_the_encoding_can_be_stated(tmp_path):
    content = CLEAN.replace("oak", "貓").replace("élm", "狗").encode("big5")
    for name, words in [("utf-8", ":2: .*not in the encoding utf-8"), ("hex", "no encoding")]:
        with pytest.raises(NetbrewError, match=words):
            imported(tmp_path, content, encoding=name)
    result = imported(tmp_path, content, encoding="big5")
    assert result.dataset.class_names == ["狗", "貓"] and "Unicode" not in str(result.remarks)


def test_class_names_that_look_alike_are_pointed_out(tmp_path):
    notes = " ".join(imported(tmp_path, CLEAN.replace("oak", "Oak.", 2)).remarks)
    assert '"oak" and "Oak." look alike' in notes


def test_rows_with_gaps_are_listed(tmp_path):
    result = imported(tmp_path, CLEAN + "1,,oak\n1,#DIV/0!,oak\n1,2,\nThe end\n")
    assert [each.where for each in result.skipped] == [f"line {n}" for n in (14, 15, 16, 17)]
    assert rows_of(result.dataset) == sorted(ROWS)


@pytest.mark.parametrize(
    ("title", "labels", "options", "names"),
    [
        ("label", [1, 2, 3] * 4, {}, ["1", "2", "3"]),
        ("target", [0, 1] * 6, {}, ["0", "1"]),
        ("ok", ["TRUE", "FALSE"] * 6, {}, ["FALSE", "TRUE"]),
        ("price", range(100, 220, 10), {}, None),
        ("target", [0.5, 1] * 6, {}, None),
        ("label", [0, 1] * 6, {"target_columns": ("label",)}, None),
        ("size", [10, 200] * 6, {"label_column": "2"}, ["10", "200"]),
    ],
)
def test_classes_or_quantities(tmp_path, title, labels, options, names):
    content = f"a,{title}\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels))
    assert imported(tmp_path, content, **options).dataset.class_names == names


def test_text_columns_become_flags_and_ids_are_left_out(tmp_path):
    lines = (f"{n},n{n}x,{a},{c},{b}\n" for n, (a, b, c) in enumerate(ROWS))
    result = imported(tmp_path, "id,name,height,tree,weight\n" + "".join(lines))
    assert result.dataset.import_record.columns == ("height", "tree = oak", "tree = élm")
    assert rows_of(result.dataset) == sorted((a, c == "oak", c != "oak", b) for a, b, c in ROWS)
    assert all(f'"{name}"' in " ".join(result.notes) for name in ("id", "name", "tree", "weight"))


def test_a_column_that_counts_up_stays_if_it_is_a_quantity_or_is_asked_for(tmp_path_factory):
    body = "".join(f"{n + 1},{a},{c}\n" for n, (a, _, c) in enumerate(ROWS))
    for title, options in [("day", {}), ("x", {}), ("dose", {"keep_columns": ("dose",)})]:
        result = imported(tmp_path_factory.mktemp("t"), f"{title},h,tree\n{body}", **options)
        assert result.dataset.import_record.columns == (title, "h")


def test_columns_are_judged_by_the_whole_of_a_long_file(tmp_path):
    lines = (
        f"{n % 7},{n % 5 if n > 400 else ''},{'x' if n < 400 else ''},{n % 2}\n"
        for n in range(2500)
    )
    result = imported(tmp_path, "a,late,notes,label\n" + "".join(lines))
    assert result.dataset.import_record.columns == ("a", "late")
    assert '401 rows lacked "late"' in result.remarks[0] and '"notes" is filled in 16%' in str(
        result.notes
    )


def test_a_row_of_units_is_not_the_header(tmp_path):
    result = imported(tmp_path, HEADER + "(m),kg,-\n" + BODY.replace("oak", "5 m²"))
    assert result.dataset.import_record.columns == ("height", "weight")
    assert result.dataset.class_names == ["5 m²", "élm"] and result.skipped[0].where == "line 2"


def test_a_first_row_of_0_1_2_stays_a_sample_among_its_like(tmp_path):
    assert imported(tmp_path, "0,1,2\n1,1,0\n0,1,2\n2,0,1\n").dataset.train.count == 4


def test_words_that_could_mean_missing_are_kept_among_words(tmp_path):
    rows = [("1", "None", "NA"), ("2.5", "Red", "EU"), ("3", "red", "EU"), ("NA", "red", "NA")] * 2
    result = imported(tmp_path, "a,colour,label\n" + "".join(",".join(row) + "\n" for row in rows))
    assert result.dataset.import_record.columns == ("a", "colour = None", "colour = red")
    assert set(rows_of(result.dataset)) == {(1, 1, 0, "NA"), (2.5, 0, 1, "EU"), (3, 0, 1, "EU")}
    assert '"Red" as "red"' in str(result.remarks) and '"NA" was kept' in str(result.remarks)


def test_standardising_can_be_undone(tmp_path):
    dataset = imported(tmp_path, CLEAN, target_columns=("weight",), standardize=True).dataset
    inputs, targets = everything(dataset.train)
    assert np.allclose(inputs.mean(0), 0, atol=1e-6) and np.allclose(inputs.std(0), 1)
    weights = dataset.import_record.in_own_units(targets)[:, 0]
    assert np.allclose(sorted(weights), sorted(row[1] for row in ROWS), atol=1e-3)


def test_rows_of_pixels_become_images(tmp_path):
    images = noise(6, 64)
    images[:, -1] = 0
    content = "".join(f"{n % 3},{','.join(map(str, row))}\n" for n, row in enumerate(images))
    dataset = imported(tmp_path, content).dataset
    assert dataset.shape == (1, 8, 8)
    assert rows_of(dataset) == sorted((*row.tolist(), str(n % 3)) for n, row in enumerate(images))


def test_a_table_may_name_image_files(tmp_path):
    colour_folders(tmp_path, 2)
    content = "label,file,year\nr,red/0.png,2001\nb,blue/1.png,2002\nr,red/1.png,2003\n"
    dataset = imported(tmp_path, content).dataset
    assert dataset.summary() == "3 training samples of 3×16×16, 2 classes"


PATCHES = st.binary(max_size=3) | st.sampled_from([b",", b";", b"\n", b'"', b"e999", b"-", b" "])


@settings(max_examples=120)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 60), PATCHES), max_size=4))
def test_a_mutated_table_gives_a_set_or_a_message(tmp_path_factory, changes):
    content, folder = CLEAN.encode(), tmp_path_factory.mktemp("mutated")
    for start, removed, patch in changes:
        content = content[:start] + patch + content[start + removed :]
    try:
        assert np.isfinite(everything(imported(folder, content).dataset.train)[0]).all()
    except NetbrewError as error:
        assert "t.csv" in str(error)
