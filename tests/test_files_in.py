"""Files as people save them give the clean file's numbers."""

import datetime as dt
import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from scoring_gan import ScoringGAN, open_table
from scoring_gan.people import checking
from scoring_gan.people.command import main
from scoring_gan.people.reading import read_sheet
from scoring_gan.tables import chunks, limits
from scoring_gan.tables.columns import as_table

N = 40
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal([30, 50, 70], 4, (N, 3)).round(1), columns=["length", "width", "mass"])
PARTS = NUMBERS.assign(part=[f"P-{i:02}" for i in range(N)])[["part", *NUMBERS]]
HEADER, BODY = PARTS.to_csv(index=False, lineterminator="\n").split("\n", 1)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def as_json(arguments):
        assert main([*arguments.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return as_json


def measured(text=None, name="t.csv", **options):
    if text is not None:
        Path(name).write_text(text, "utf-8")
    return as_table(read_sheet(Path(name), **options).table())


def assert_clean(table, names=tuple(NUMBERS)):
    assert tuple(table.columns) == names and not table.unreadable
    np.testing.assert_array_equal(table.values, NUMBERS)


@pytest.mark.parametrize(
    "top",
    [
        "{}\n,mm,mm,kg",
        "{}\nunit,mm,mm,mm",
        "{}\n,-,-,-",
        '{}\nWhich part?,"How long, in mm?",Width at 20 C,Mass\n"{{""q"":0}}","{{""q"":1}}",q2,q3',
        "# logger,model,X,7\n# from,day,2025-01-01,\n{}",
        "Serial,1234\nRate,10\nGain,2\nOffset,0\n{}",
        "Exported by us,on Monday,for you,with care\n\n{}",
        "A note; and no table\n" * 80 + "{}",
        ",Size,,Weight\n{}",
        "sep=,\n{}",
    ],
)
def test_lines_round_the_header(top):
    assert_clean(measured(top.format(HEADER) + "\n" + BODY))


def test_merged_headers_and_hidden_sheets():
    book = openpyxl.Workbook()
    for row in [["old"], [1.5], [2.5], [4]]:
        book.active.append(row)
    book.active.sheet_state, page = "hidden", book.create_sheet("data")
    for row in [["part", "size", None, "mass"], [None, "x", "y"], *PARTS.to_numpy().tolist()]:
        page.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:D2"):
        page.merge_cells(cells)
    book.save("t.xlsx")
    assert_clean(measured(name="t.xlsx"), ("size x", "size y", "mass"))
    assert measured(name="t.xlsx", sheet="Sheet").values.tolist() == [[1.5], [2.5], [4]]


@pytest.mark.parametrize("source", ["frame", "points", "commas", "workbook", "parquet"])
def test_marked_and_unreadable_cells(source):
    frame, expected = PARTS.astype(str), NUMBERS.to_numpy(copy=True)
    frame["mass"] += " kg"
    frame.loc[[0, 5, 9, 12], "width"] = ["2O", "<0.5", "61.7 p", ":"]
    expected[[0, 5, 9, 12], 1] = [np.nan, 0.5, 61.7, np.nan]
    if source in ("points", "commas"):
        table = measured(frame.to_csv(index=False, sep=";").replace(".", "," if source == "commas" else "."))
    elif source == "frame":
        table = as_table(frame)
    else:
        name = "t.xlsx" if source == "workbook" else "t.parquet"
        (frame.to_excel if source == "workbook" else frame.to_parquet)(name, index=False)
        table = measured(name=name)
    np.testing.assert_array_equal(table.values, expected)
    assert table.unreadable == {(0, 1): "2O"} and table.marked == {"width": 2, "mass": N}
    assert as_table(frame[:1], table.positions).unreadable == {(0, 1): "2O"}


@pytest.mark.parametrize("cell", ["12,5", "inf", "1e999", "2024-01-02", "10:30", "18-24", "9" * 400])
def test_no_cell_among_numbers_stops_the_reading(cell):
    frame = PARTS.astype(str)
    frame.loc[3, "mass"] = cell
    assert measured(frame.to_csv(index=False)).unreadable == {(3, 2): cell}


def test_names_are_not_measurements():
    rows, whole = np.arange(N), RNG.permutation(900)[:N]
    labels = {
        "id": (np.where(rows == 1, None, whole % 30), "id"),
        "Order No": (np.r_[whole[1:], whole[1]], "id"),
        "token": (2**60 + whole, "id"),
        "branch": ([f"{i % 7 * 1700:05}" for i in rows], "text"),
        "who": ([f"Athlete {i}" for i in whole], "text"),
        "quarter": ([f"Q{i % 4 + 1}" for i in rows], "text"),
        "place": ([f"{i + 4}th" for i in rows], "text"),
        "age": ([["18-24", "25-34", "65+"][i % 3] for i in rows], "text"),
        "doors": ([["2 doors", "4 doors", "other"][i % 3] for i in rows], "text"),
        "at": ([f"{9 + i % 8}:{i:02}" for i in rows], "date"),
        "logged": ([f"00:{i:02}:00" for i in rows], "date"),
    }
    frame = pd.DataFrame({name: cells for name, (cells, _) in labels.items()} | {"NO": whole})
    frame["Price index"] = whole[::-1]
    for table in (as_table(frame), measured(frame.to_csv(index=False))):
        assert table.set_aside == {name: reason for name, (_, reason) in labels.items()}
        assert list(table.columns) == ["NO", "Price index"]


def test_elapsed_times_are_seconds():
    seconds = RNG.integers(1500, 9000, (N, 2)) + [0, 82_000]  # the second crosses a day
    frame = pd.DataFrame(seconds, columns=["swim", "trek"]).map(lambda each: dt.timedelta(seconds=each))
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for swim, trek in seconds.tolist():
        book.active.append([dt.time(swim // 3600, swim // 60 % 60, swim % 60), dt.timedelta(seconds=trek)])
    book.save("t.xlsx")
    spelled = "swim,trek\n" + "".join(f"{a // 60}:{a % 60:02},{b // 60}:{b % 60:02}\n" for a, b in seconds)
    for table in (measured(name="t.xlsx"), measured(spelled), measured(frame.to_csv(index=False))):
        np.testing.assert_allclose(table.values, seconds)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_point_that_groups_thousands(separator):
    sales = RNG.integers(800, 1300, N)
    text = f"Umsatz{separator}Menge\n" + "".join(
        f"{v:_}{separator}{v % 7}\n".replace("_", ".") for v in sales
    )
    np.testing.assert_array_equal(measured(text).values[:, 0], sales)


def test_a_doubtful_point_is_asked_about():
    with pytest.raises(ValueError, match="'1.063' may have .* --decimal"):
        measured("a;b\n1.063;5\n2.500;7\n1.200;1\n")
    assert measured(decimal=",").values[0, 0] == 1063 and measured(decimal=".").values[0, 0] == 1.063


def test_a_few_signs_do_not_make_utf8_another_encoding():
    days = pd.date_range("2024-01-01", periods=N)
    shifted = PARTS.assign(part=[f"Part {i} x" for i in range(N)], day=days, mass=(PARTS.mass - 70).round(1))
    table = measured(shifted.to_csv(index=False).replace(",-", ",−"))
    assert read_sheet(Path("t.csv")).encoding == "utf-8"
    np.testing.assert_array_equal(table.values[:, 2], shifted.mass)


def test_decimal_commas_and_units_in_every_column():
    frame = NUMBERS.astype(str).assign(
        length=lambda rows: rows.length + " m", width=lambda rows: "~" + rows.width
    )
    assert_clean(measured(frame.to_csv(index=False, sep=";").replace(".", ",")))


def test_compressed_text():
    Path("t.csv.GZ").write_bytes(packed := gzip.compress(f"{HEADER}\n{BODY}".encode()))
    assert_clean(measured(name="t.csv.GZ"))
    Path("t.csv.GZ").write_bytes(packed[:-20])
    with pytest.raises(ValueError, match="t.csv.GZ is not a gzip file, or is cut short"):
        measured(name="t.csv.GZ")


def test_a_folder_of_parts_with_a_stored_index():
    Path("parts").mkdir()
    indexed = NUMBERS.set_axis(pd.Index(RNG.random(N), name="depth"))
    for number in range(20):
        indexed[2 * number : 2 * number + 2].to_parquet(f"parts/part-{number}.parquet")
    Path("parts/_SUCCESS").touch()
    for table in (measured(name="parts"), as_table(chunks.long_or_whole(open_table("parts")))):
        assert_clean(table)
        assert table.set_aside == {"depth": "id"}


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    "cell", ["x" * 200_000, "1" * 200_000, 'a, "b";\n' * 25_000], ids=["x", "1", "prose"]
)
def test_a_very_long_cell(cell, separator):
    assert_clean(
        measured(PARTS.assign(note=[cell, "ok"] + [""] * (N - 2)).to_csv(index=False, sep=separator))
    )
    assert read_sheet(Path("t.csv")).cells.note[1] == cell


def test_a_wide_file_is_refused_from_its_first_lines(capsys):
    lines = [";".join(f"c{j}" for j in range(20_000)), *[";".join(["1,5"] * 20_000)] * 3]
    Path("t.csv").write_text("\n".join([*lines, '"never closed']))
    assert main(["t.csv"]) == 1 and "20,000 columns, and the limit is 10,000" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_file_past_memory(name, monkeypatch, capsys):
    frame = pd.DataFrame(np.ones((50_000, 3)), columns=list("abc"))
    frame.to_parquet(name) if name == "t.parquet" else frame.to_csv(name, index=False)
    monkeypatch.setattr(limits, "machine_memory", lambda: 1e6)
    assert main([name]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{name} is too large for this machine's memory" in line


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_exclude_and_missing(name, run):
    frame = NUMBERS.astype({"width": np.float32, "mass": str}).assign(batch=RNG.random(N))
    expected = frame[list(NUMBERS)].astype(float)
    for row, column, code in [(2, "length", -1), (4, "width", np.float32(999.9)), (6, "mass", "ND")]:
        frame.loc[row, column], expected.loc[row, column] = code, np.nan
    frame.to_parquet(name) if name == "t.parquet" else frame.to_csv(name, index=False, sep=";")
    found = run(f"{name} --exclude Batch --missing -1,999.9,nd --out o.parquet")
    assert found["columns"] == list(NUMBERS) and "Left out as asked: batch." in found["notes"]
    np.testing.assert_allclose(found["centre"], ScoringGAN().fit(expected).location_, rtol=1e-4)
    assert pd.read_parquet("o.parquet").length[2] == -1


def test_the_device_reaches_the_estimator(run, monkeypatch):
    devices = []
    monkeypatch.setattr(
        checking,
        "ScoringGAN",
        lambda **settings: devices.append(settings["device"]) or ScoringGAN(**settings),
    )
    NUMBERS.to_csv("t.csv", index=False)
    run("t.csv --device cpu")
    assert devices == ["cpu"]
