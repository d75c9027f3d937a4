"""What --out writes is what was read."""

import csv
import datetime as dt
import gzip
import json
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from scoring_gan import ScoringGAN
from scoring_gan.fitting import sources
from scoring_gan.people.command import main
from scoring_gan.people.reading import read_sheet
from scoring_gan.people.writing import write_sheet
from scoring_gan.tables import chunks

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(50, 4, (40, 3)).round(1), columns=list("abc"))
NOON = dt.datetime(2024, 1, 2, 12, 30)
# A cell, how text spells it, and whether a workbook has a type for it
CELLS = {
    "key": (2**60 + 1, "1152921504606846977", False),
    "count": (7, "7", True),
    "passed": (True, "True", True),
    "took": (dt.timedelta(hours=26, seconds=1.5), "26:00:01.5", True),
    "late": (dt.timedelta(minutes=-5), "-0:05:00", False),
    "day": (NOON.date(), "2024-01-02", True),
    "born": (dt.date(1815, 12, 10), "1815-12-10", False),
    "at": (NOON.time(), "12:30:00", True),
    "when": (NOON, "2024-01-02 12:30:00", True),
    "zoned": (NOON.replace(tzinfo=dt.UTC), "2024-01-02 12:30:00+00:00", False),
    "exact": (Decimal("12345678901234567.890"), "12345678901234567.890", False),
    "tags": (["x", "é"], '["x", "é"]', False),
    "record": ({"n": 2**60}, '{"n": 1152921504606846976}', False),
    "note": ("ok\r=1+1\r\nend", "ok\r=1+1\r\nend", False),
    "markup": ("<r><t>x</t></r>", "<r><t>x</t></r>", False),
    "code": ("007", "007", False),
}
TYPED = pa.table({name: [cell, None] for name, (cell, _, _) in CELLS.items()})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copied(source, target):
    sheet = read_sheet(Path(source))
    write_sheet(sheet, pd.DataFrame({"distance": 1.5}, sheet.cells.index), Path(target))
    return target


def text_rows(name):
    with (gzip.open if name.endswith(".gz") else open)(name, "rt", newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if ".tsv" in name else ","))


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.tsv.gz"])
def test_text_spells_every_type_in_full(name):
    parquet.write_table(TYPED, "t.parquet")
    assert text_rows(copied("t.parquet", name)) == [
        [*CELLS, "distance"],
        [text for _, text, _ in CELLS.values()] + ["1.5"],
        [""] * len(CELLS) + ["1.5"],
    ]


def test_a_workbook_has_a_true_type_or_else_text():
    parquet.write_table(TYPED, "t.parquet")
    first = read_sheet(Path(copied("t.parquet", "o.xlsx"))).cells.iloc[0].to_dict()
    expected = {name: cell if typed else text for name, (cell, text, typed) in CELLS.items()}
    assert first == expected | {"day": dt.datetime(2024, 1, 2), "distance": 1.5}


def test_parquet_passes_through():
    table = TYPED.append_column("raw", [[b"\xff", None]]).append_column("x", [[float("inf"), None]])
    parquet.write_table(table, "t.parquet")
    assert (
        parquet.read_table(copied("t.parquet", "o.parquet"))
        .drop_columns("distance")
        .equals(parquet.read_table("t.parquet"))
    )


def test_the_types_of_pandas_and_its_index_survive():
    frame = NUMBERS.assign(
        month=pd.period_range("2020-01", periods=40, freq="M"),
        band=pd.cut(NUMBERS.a, 3).astype(str).astype("category"),
        n=pd.array([None, *range(39)], "Int32"),
    ).set_axis(pd.RangeIndex(100, 140, name="plot"))
    frame.to_parquet("t.parquet")
    assert main(["t.parquet", "--out", "o.parquet"]) == 0
    pd.testing.assert_frame_equal(pd.read_parquet("o.parquet").iloc[:, :7], frame.reset_index())
    assert text_rows(copied("t.parquet", "o.csv"))[1][4] == "2020-01"


def test_text_becomes_numbers_only_where_nothing_is_lost():
    header = "n,x,key,zip,phone,lab,x,distance,input_distance\n"
    Path("t.csv").write_text(
        header + f"1,2.5,{2**60},00412,+4917012345,<0.5,1,1,1\n" + ",3,5,7,8,2,1,1,1\n" * 2
    )
    first = [1, 2.5, str(2**60), "00412", "+4917012345", "<0.5"]
    table = parquet.read_table(copied("t.csv", "o.parquet"))
    assert [column[0].as_py() for column in table.columns[:6]] == first and table["n"].type == pa.int64()
    assert len(set(table.column_names)) == 10
    page = list(openpyxl.load_workbook(copied("t.csv", "o.xlsx")).active.values)
    assert list(page[1][:6]) == first and page[2][5] == 2


def test_a_workbooks_own_types_survive():
    book, row = openpyxl.Workbook(), [1.5, NOON, NOON.time(), dt.timedelta(hours=30), "007", True]
    for cells in [list("abcdef"), row, row, [2.5]]:
        book.active.append(cells)
    book.save("t.xlsx")
    assert list(list(openpyxl.load_workbook(copied("t.xlsx", "o.xlsx")).active.values)[1][:6]) == row
    assert list(parquet.read_table(copied("t.xlsx", "o.parquet")).to_pylist()[0].values())[:6] == row


@pytest.mark.parametrize(
    "ending", ["Yan,,,\nZoe Ann,,,\n", "Yan\nZoe Ann\n", "Yan,,,\nZoe Ann,,,\n\nDraft\n"]
)
def test_rows_not_yet_measured_stay(ending):
    text = NUMBERS.set_axis([f"Name{chr(97 + i % 26)}" for i in range(40)]).to_csv(index_label="who")
    Path("t.csv").write_text(text + ending)
    assert main(["t.csv", "--out", "o.csv"]) == 0
    assert pd.read_csv("o.csv").who[40:].tolist() == ["Yan", "Zoe Ann"]


@pytest.mark.parametrize(
    ("cell", "name"), [("x" * 32_768, "o.xlsx"), (b"\xff", "o.csv")], ids=["long", "bytes"]
)
def test_what_a_format_cannot_hold_is_refused_before_the_fit(cell, name, monkeypatch, capsys):
    NUMBERS.assign(extra=cell).to_parquet("t.parquet")
    monkeypatch.setattr(ScoringGAN, "fit", None)
    assert main(["t.parquet", "--out", name]) == 1 and not Path(name).exists()
    (line,) = capsys.readouterr().err.splitlines()
    assert "Column 'extra'" in line and ".parquet" in line


@pytest.mark.parametrize("name", ["o.parquet", "o.csv.gz"])
def test_a_long_folder_in_pieces(name, monkeypatch, capsys):
    monkeypatch.setattr(chunks, "LONG_CELLS", 1000)
    monkeypatch.setattr(chunks, "PIECE_CELLS", 10_000)
    for module in (chunks, sources):
        monkeypatch.setattr(module, "sample_rows", lambda p: 400)
    n, rng = 2000, np.random.default_rng(0)
    x = rng.normal(50, 4, (n, 3)).round(1)
    x[::10, 0], lab = 999, ["2O.5", "<48", *map(str, x[2:, 2])]
    columns = {"a": x[:, 0], "b": x[:, 1], "lab": lab[::-1], "skip": rng.random(n)}
    columns |= {"branch": [f"{412 if i < 1000 else 90010:05}" for i in range(n)]}
    columns |= {key: [None] * (n - 1) + [CELLS[key][0]] for key in ("key", "day", "tags", "note")}
    Path("parts").mkdir()
    for first in (0, 1000):
        parquet.write_table((table := pa.table(columns)).slice(first, 1000), f"parts/{first}.parquet")
    assert main(["parts", "--missing", "999", "--exclude", "skip", "--out", name]) == 0
    assert "used 4 columns of 9" in (printed := capsys.readouterr().out) and "in pieces" in printed
    if name == "o.parquet":
        rows = parquet.read_table(name)
        assert rows.select(table.column_names).equals(table) and np.mean(rows["outlier"]) < 0.04
    else:
        rows = text_rows(name)
        assert len(rows) == n + 1 and rows[-1][5:9] == [CELLS[key][1] for key in table.column_names[5:]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
def test_a_failed_write_and_sigterm_leave_nothing_behind():
    program = """
import json, os, resource, signal
from scoring_gan.people import command, writing
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
for option in ("--out=o.csv", "--out=o.csv.gz", "--out=o.xlsx", "--out=o.parquet", "--save=o.npz"):
    print(json.dumps([option.split("=")[1], command.main(["t.csv", option])]), flush=True)
writing._write_text = lambda pieces, draft: (draft.touch(), os.kill(os.getpid(), signal.SIGTERM))
command.main(["t.csv", "--out", "o.csv"])
"""
    NUMBERS.to_csv("t.csv", index=False)
    result = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    runs = list(map(json.loads, result.stdout.splitlines()))
    assert len(runs) == 5 and result.returncode == 128 + signal.SIGTERM
    for (name, status), line in zip(runs, result.stderr.splitlines(), strict=True):
        assert status == 1 and line.startswith(f"scoring-gan: {name}: File too large")
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_workbooks_errors_are_gaps_and_are_written_back(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1.5, "#DIV/0!"], [2.5, 3], ["#N/A", 4.5], [7, 1], [3, 2.5]]:
        book.active.append(row)
    assert book.active["B2"].data_type == "e"
    book.save(path := tmp_path / "errors.xlsx")
    assert read_sheet(path).table().isna().sum().tolist() == [1, 1]
    assert main([str(path), "--out", str(out := tmp_path / "rows.csv")]) == 0
    rows = [line.split(",")[:2] for line in out.read_text().splitlines()]
    assert rows[1] == ["1.5", "#DIV/0!"] and rows[3] == ["#N/A", "4.5"]
