"""The command, from a file on disk to its printout, its output file and its exit status."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoring_gan import ScoringGAN
from scoring_gan.people.command import main

WINE = Path(__file__).parents[1] / "nbs" / "data" / "wine.csv"
TEXT = WINE.read_text()


@pytest.mark.parametrize(
    "program", [[Path(sys.executable).with_name("scoring-gan")], [sys.executable, "-m", "scoring_gan"]]
)
def test_both_entry_points_write_the_estimators_verdict(program, tmp_path):
    out = tmp_path / "rows.csv"
    result = subprocess.run([*program, WINE, "--out", out], capture_output=True, text=True, check=True)
    assert all(word in result.stdout for word in ("centre", "spread", "Tails", "proline"))

    table, rows = pd.read_csv(WINE), pd.read_csv(out)
    model = ScoringGAN().fit(table)
    assert list(rows) == [*table, "distance", "p_value", "outlier"]
    assert [line.rsplit(",", 3)[0] for line in out.read_text().splitlines()] == TEXT.splitlines()
    np.testing.assert_allclose(rows.distance**2, model.mahalanobis(table))
    np.testing.assert_allclose(rows.p_value, model.p_values_)
    assert rows.outlier.dtype == bool and rows.outlier.tolist() == model.outliers_.tolist()
    assert rows.distance.idxmax() == table.flavanoids.idxmax()


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", "\t"),
        TEXT.replace(",", ", "),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "Wine,,,\n\n" + TEXT.replace("\n", "\n,,,\n", 3),
        TEXT.replace("\n", ",\n").replace("proline,", "proline"),
    ],
    ids=["decimal commas", "tabs", "spaces", "windows", "title and empty rows", "trailing commas"],
)
def test_saved_forms_give_the_clean_files_result(text, tmp_path, capsys):
    main([str(WINE)])
    clean = capsys.readouterr().out
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert main([str(tmp_path / "saved.csv")]) == 0
    assert capsys.readouterr().out == clean


@pytest.mark.parametrize(
    ("content", "out", "message"),
    [
        (None, "rows.csv", "No such file"),
        (b"", "rows.csv", "no rows of data"),
        (TEXT.encode("utf-16"), "rows.csv", "not UTF-8"),
        (TEXT.replace("12.37", "", 1).encode(), "rows.csv", "'alcohol' has a missing value in row 1"),
        ("\n".join(TEXT.splitlines()[:20]).encode(), "rows.csv", "3 rows per column"),
        (pd.read_csv(WINE).eval("twice = 2 * ash").to_csv(index=False).encode(), "rows.csv", "collinear"),
        (TEXT.encode(), "table.csv", "overwrite the input"),
        (TEXT.encode(), "absent/rows.csv", "Cannot write"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_are_one_line_and_leave_the_folder_alone(content, out, message, tmp_path, capsys):
    table = tmp_path / "table.csv"
    if content is not None:
        table.write_bytes(content)
    assert main([str(table), "--out", str(tmp_path / out)]) == 1
    printed = capsys.readouterr()
    assert not printed.out and message in printed.err and printed.err.count("\n") == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == ([] if content is None else [content])
