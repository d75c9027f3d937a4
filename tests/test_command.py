"""The command, from a file on disk to its printout, its output files and its exit status."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from scoring_gan import ScoringGAN
from scoring_gan.people.command import main

WINE = Path(__file__).parents[1] / "nbs" / "data" / "wine.csv"
TEXT, TABLE = WINE.read_text(), pd.read_csv(WINE)
ADDED = ["distance", "p_value", "outlier", "membership", "reason", "group", "odd_cells", "bad_share"]


@pytest.fixture
def run(capsys):
    def as_json(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return as_json


@pytest.mark.parametrize(
    "program", [[Path(sys.executable).with_name("scoring-gan")], [sys.executable, "-m", "scoring_gan"]]
)
def test_both_entry_points_write_the_estimators_verdict(program, tmp_path):
    out = tmp_path / "rows.csv"
    result = subprocess.run([*program, WINE, "--out", out], capture_output=True, text=True, check=True)
    assert all(word in result.stdout for word in ("centre", "spread", "Tails", "proline", "membership"))

    rows, model = pd.read_csv(out), ScoringGAN().fit(TABLE)
    assert list(rows) == [*TABLE, *ADDED]
    assert [",".join(line.split(",")[:13]) for line in out.read_text().splitlines()] == TEXT.splitlines()
    np.testing.assert_allclose(rows.distance**2, model.mahalanobis(TABLE))
    np.testing.assert_allclose(rows[["p_value", "membership"]].T, [model.p_values_, model.membership_])
    np.testing.assert_allclose(rows.bad_share, model.contamination_)
    assert rows.outlier.dtype == bool and rows.outlier.tolist() == model.outliers_.tolist()
    assert rows.odd_cells.notna().tolist() == model.outliers_.tolist() and model.outliers_.any()


def loaded_by(*arguments, cwd):
    """The exit status of a process, and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "scoring_gan", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    return result.returncode, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        ([WINE, "--alpha", "7"], 2),
        (["absent.csv"], 1),
        ([WINE, "--fit", "absent.npz"], 1),
        ([WINE, "--out", "rows.xls"], 1),
    ],
)
def test_help_and_mistakes_load_no_library(arguments, status, tmp_path):
    found, modules = loaded_by(*arguments, cwd=tmp_path)
    assert found == status and "scoring_gan.people.command" in modules
    assert not modules & {"numpy", "torch", "pandas", "scipy", "sklearn", "pyarrow"}


def test_a_run_loads_only_what_it_uses(tmp_path):
    np.save(tmp_path / "wine.npy", TABLE.to_numpy())
    status, modules = loaded_by("wine.npy", cwd=tmp_path)
    assert status == 0 and "scoring_gan.people.checking" in modules
    assert not modules & {"matplotlib", "jinja2", "ipywidgets", "xlsxwriter", "clevercsv"}
    assert not modules & {"scoring_gan.people.saving", "scoring_gan.estimator.regression"}


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace(",", ";").replace(".", ",").encode(),
        TEXT.replace(",", "\t").encode("utf-16"),
        TEXT.replace(",", ", ").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        ("Weißwein,,,\n\n" + TEXT.replace("\n", "\n,,,\n", 3)).encode("cp1252"),
        TEXT.replace("\n", ",\n").replace("proline,", "proline").encode(),
        TABLE.to_csv().encode(),
    ],
    ids=["decimal commas", "unicode text", "spaces", "windows", "title", "trailing commas", "an index"],
)
def test_saved_forms_give_the_clean_files_result(content, tmp_path, run):
    (tmp_path / "saved.csv").write_bytes(content)
    saved, clean = run(tmp_path / "saved.csv"), run(WINE)
    assert saved["columns"] == clean["columns"] and saved["covariance"] == clean["covariance"]
    assert [row["p_value"] for row in saved["rows"]] == [row["p_value"] for row in clean["rows"]]


def test_the_oddest_wine_is_named_by_its_flavanoids(run):
    row = run(WINE, "--alpha", "0.02")["rows"][TABLE.flavanoids.idxmax()]
    assert row["outlier"] and ("flavanoids", 5.08) in [
        (cell["column"], cell["seen"]) for cell in row["cells"]
    ]


def test_categories_are_found_listed_or_turned_off(tmp_path, run, capsys):
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=300)
    table = pd.DataFrame(rng.normal(size=(300, 3)) + 12 * np.eye(3)[site], columns=list("abc")).round(2)
    table["Site"] = np.array(["<east>", "west", "south"])[np.r_[(site[0] + 1) % 3, site[1:]]]
    table.to_csv(path := tmp_path / "table.csv", index=False)
    for found in (
        run(path),
        run(path, "--categories", "site", "--columns", "a,b,c", "--save", tmp_path / "fit.npz"),
    ):
        (cell,) = found["rows"][0]["cells"]
        assert found["categories"] == ["Site"] and found["flagged"] < 12
        assert (cell["column"], cell["expected"]) == ("Site", table.Site[1:][site[1:] == site[0]].iloc[0])
    assert run(path, "--categories", "none")["categories"] == []
    table.rename(columns=str.upper).to_csv(path, index=False)
    assert run(path, "--fit", tmp_path / "fit.npz")["rows"] == found["rows"]

    assert main([str(path), "--report", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "SITE is" in page and "<east>" not in page and "SITE is '" in capsys.readouterr().out


def test_sheets_and_arrays(tmp_path, run):
    np.save(tmp_path / "wine.npy", TABLE.to_numpy())
    with pd.ExcelWriter(tmp_path / "wine.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="cover")
        TABLE.to_excel(book, sheet_name="all", index=False, startrow=2, startcol=1)
        TABLE[:50].to_excel(book, sheet_name="some", index=False)
    assert (
        run(tmp_path / "wine.npy")["centre"] == run(tmp_path / "wine.xlsx")["centre"] == run(WINE)["centre"]
    )
    assert len(run(tmp_path / "wine.xlsx", "--sheet", "some")["rows"]) == 50


def test_columns_ids_gaps_and_the_false_discovery_rate(tmp_path, run):
    table = TABLE.assign(bottle=[f"{i:03d}" for i in range(71)]).astype({"ash": object})
    table.loc[3, "ash"], table.loc[9, "hue"] = "n/a", 9.9
    table.to_csv(path := tmp_path / "table.csv", index=False)
    found = run(path, "--columns", "Ash, hue,alcohol", "--id", "bottle", "--fdr", "5%")
    assert found["columns"] == ["alcohol", "ash", "hue"] and len(found["rows"]) == 71
    (flagged,) = (row for row in found["rows"] if row["outlier"])
    assert (flagged["row"], flagged["name"], flagged["reason"]) == (10, "009", "wrong cell")
    assert flagged["membership"] < 0.01 and found["level"] == 0.05 / 71 and 0.01 < found["bad_share"] < 0.03


def test_the_users_text_stays_text(tmp_path, capsys):
    table = TABLE.rename(columns={"ash": "=1+1", "hue": "<script>", "alcohol": "$x^"})
    table.insert(0, "name", [f"=SUM({i})\x1b[2J<b>" for i in range(71)])
    table.loc[5, "=1+1"] = 99
    table.to_csv(path := tmp_path / "table.csv", index=False)
    for out in ("rows.csv", "rows.xlsx"):
        assert main([str(path), "--out", str(tmp_path / out), "--report", str(tmp_path / "page.html")]) == 0
    rows, page = pd.read_csv(tmp_path / "rows.csv"), (tmp_path / "page.html").read_text("utf-8")
    assert (
        rows.name.str.startswith("'=SUM").all()
        and rows.odd_cells[5].startswith("'=1+1 is 99")
        and "'=1+1" in rows
    )
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "rows.xlsx").active for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and "f" not in {cell.data_type for cell in cells}
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize("columns", [["ash"], ["ash", "hue"]])
@pytest.mark.parametrize("rows", [2, 71])
def test_the_smallest_tables_get_a_report(columns, rows, tmp_path):
    TABLE[columns][:rows].to_csv(tmp_path / "table.csv", index=False)
    assert main([str(tmp_path / "table.csv"), "--report", str(tmp_path / "page.html")]) == 0
    assert f"of {rows} rows" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", None, "--out rows.csv", "No such file"),
        ("t.xlsx", None, "", "No such file"),
        ("t.csv", "", "--out rows.csv", "no rows of data"),
        ("t.csv", "a,b\n", "", "no rows of data"),
        ("t.csv", "a,b\nx,y\nz,w\n", "", "no numeric column"),
        ("t.csv", TEXT.replace("12.37", "12,5", 1), "", "Line 2 of t.csv has 14 cells but the header has 13"),
        ("t.csv", TEXT.replace("12.37", '"12.37', 1), "", "quotation mark"),
        ("t.csv", "a;b\n1,234;5\n2,500;7\n", "", "--decimal"),
        ("t.xlsx", TEXT, "", "not a workbook"),
        ("t.parquet", TEXT, "", "arquet"),
        ("t.npy", TEXT, "", "not a NumPy"),
        ("t.csv", TEXT, "--columns ash,colour", "no column 'colour'"),
        ("t.csv", TEXT, "--exclude colour", "no column 'colour'"),
        ("t.csv", TEXT, "--columns ash,hue --exclude hue", "Take it out of --exclude"),
        ("t.csv", TEXT, "--device abacus", "abacus"),
        ("t.csv.gz", TEXT, "", "not a gzip file"),
        ("t.zip", TEXT, "", "Unpack it"),
        ("t.csv", TEXT, "--out rows.xlsx.gz", "Cannot write"),
        ("t.csv", TEXT, "--report page.html.gz", "Take .gz off"),
        ("t.csv", TEXT, "--encoding klingon", "encoding"),
        ("t.csv", TEXT, "--out t.csv", "overwrite the input"),
        ("t.csv", TEXT, "--report t.csv", "overwrite the input"),
        ("t.csv", TEXT, "--out x.csv --report x.csv", "another output"),
        ("t.csv", TEXT, "--out absent/rows.csv", "Cannot write"),
        ("t.csv", TEXT, "--out rows.xls", "Cannot write"),
    ],
    ids=lambda value: value if value and len(value) < 30 else "",
)
def test_errors_are_one_line_and_leave_the_folder_alone(
    name, content, options, message, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        Path(name).write_text(content)
    assert main([name, *options.split()]) == 1
    printed = capsys.readouterr()
    assert not printed.out and message in printed.err and printed.err.count("\n") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ([] if content is None else [content])
