"""Tables that are fitted and scored in pieces. The thresholds are lowered, so that small ones are."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from scoring_gan import Findings, RobustLDA, ScoringGAN, fit_many, open_table
from scoring_gan.fitting import sources
from scoring_gan.game.contamination import contaminated, scatter_error
from scoring_gan.people.command import main
from scoring_gan.tables import chunks, limits

N, P = 120_000, 8


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(chunks, "LONG_CELLS", 200_000)
    monkeypatch.setattr(chunks, "PIECE_CELLS", 80_000)
    for module in (chunks, sources):
        monkeypatch.setattr(module, "sample_rows", lambda p: 6000)


def error_over_limit(model, sample):
    return scatter_error(model.scatter_, sample.scatter) / sample.limit


@pytest.mark.parametrize("kind", ["tight", "point", "shift"])
@pytest.mark.parametrize("order", ["bad rows first", "by a column"])
def test_a_sorted_file_is_as_good_as_its_good_rows(kind, order, tmp_path):
    sample = contaminated(kind, N, P, seed=1)
    rows = np.argsort(~sample.bad if order == "bad rows first" else sample.data[:, 3])
    np.save(tmp_path / "x.npy", sample.data[rows].astype(np.float32))
    model, bad = ScoringGAN().fit(np.load(tmp_path / "x.npy", mmap_mode="r")), sample.bad[rows]
    assert error_over_limit(model, sample) < (2.5 if kind == "shift" else 1.25)  # the sample alone gives 4.5
    assert model.outliers_[bad].mean() > 0.95 and model.outliers_[~bad].mean() < 0.025
    assert abs(model.contamination_ - 0.2) < 0.01 and abs(model.groups_.rows[0] / N - 0.2) < 0.02


def test_every_source_and_method_agrees(tmp_path):
    x = contaminated("tight", N, P).data
    np.save(tmp_path / "x.npy", x)
    frame = pd.DataFrame(x).add_prefix("c").assign(line=np.arange(N), site="north")
    frame.to_parquet(tmp_path / "x.parquet", row_group_size=25_000)
    first = ScoringGAN().fit(x)
    for table in (torch.tensor(x), open_table(tmp_path / "x.npy"), open_table(tmp_path / "x.parquet")):
        model = ScoringGAN().fit(table)
        assert scatter_error(model.scatter_, first.scatter_) < 1e-3
        verdict = model.verdict(table)
        assert verdict.index.equals(pd.RangeIndex(N)) and (verdict.outlier == model.outliers_).all()
        assert ((model.predict(table) == -1) != model.outliers_).mean() < 1e-3
    assert model.set_aside_ == {"line": "id", "site": "text"}
    why = model.explain(table)
    assert set(why.index) == set(np.flatnonzero(model.outliers_))
    for _, part in why.groupby(why.reason.map({"hidden group": 1, "borderline": 2}).fillna(0)):
        assert part.p_value.is_monotonic_increasing
    np.testing.assert_allclose(model.mahalanobis(table)[-100:], model.mahalanobis(frame[-100:]))


def test_pieces_are_mended_like_the_sample():
    sample, rng = contaminated("clean", N, P), np.random.default_rng(0)
    x = sample.data + 15 * (rng.random((N, P)) < 0.04)
    x[: N // 3, 2] = np.nan  # whole pieces lack this column
    model = ScoringGAN().fit(np.column_stack([x, np.full(N, 3)]))
    assert scatter_error(model.scatter_[:P, :P], sample.scatter) < 2 * sample.limit

    skewed = ScoringGAN().fit(np.column_stack([np.exp(sample.data[:, 0]), sample.data[:, 1:]]))
    assert skewed.skewed_ == [0] and skewed.outliers_.mean() < 0.02


def test_the_table_is_never_held_whole(tmp_path):
    np.save(tmp_path / "x.npy", x := contaminated("far", 150_000, 40).data)
    tracemalloc.start()
    ScoringGAN().fit(open_table(tmp_path / "x.npy"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_an_error_names_the_row_in_the_whole_table():
    x = contaminated("clean", N, P).data
    x[100_001, 5] = np.inf
    with pytest.raises(ValueError, match="column 5, row 100001"):
        ScoringGAN().fit(x)


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_the_command_reads_and_writes_in_pieces(suffix, tmp_path, capsys):
    frame = pd.DataFrame(contaminated("clean", 60_000, 4).data, columns=list("abcd"))
    frame["key"] = pd.array(2**60 + np.arange(60_000), "Int64")
    frame.loc[50_000, "b"], frame.loc[40_000, "key"] = 99, None
    frame.to_parquet(table := tmp_path / "x.parquet")
    out, page = tmp_path / f"out{suffix}", tmp_path / "report.html"
    assert main([str(table), "--id", "key", "--out", str(out), "--report", str(page)]) == 0

    rows = pd.read_parquet(out) if suffix == ".parquet" else pd.read_csv(out, dtype={"key": "Int64"})
    pd.testing.assert_frame_equal(rows[frame.columns], frame)
    printed = capsys.readouterr().out
    assert "in pieces" in printed and f"Flagged: {rows.outlier.sum():,} of 60,000 rows" in printed
    assert f"row 50001, {2**60 + 50_000}: wrong cell" in printed and rows.odd_cells[50_000].startswith(
        "b is 99"
    )
    assert f"<strong>row 50001, {2**60 + 50_000}<" in page.read_text()


def test_findings_count_every_row():
    x = contaminated("far", N, P).data
    found = Findings(x, fdr=0.05)
    assert (
        len(found.verdict) <= 22_000
        and f"{(found.model.p_values_ < found.level).sum():,} of" in found.about_rows()[0]
    )
    np.testing.assert_array_equal(found.table, x[found.numbers])


def test_limits_are_checked_before_any_work(monkeypatch):
    with pytest.raises(ValueError, match="limit is 10,000"):
        ScoringGAN().fit(np.broadcast_to(np.float32(1), (10**6, 10**6)))
    monkeypatch.setattr(limits, "machine_memory", lambda: 8e9)
    with pytest.raises(ValueError, match="needs about .* this machine has 8 GB"):
        ScoringGAN().fit(np.broadcast_to(1.0, (20_000, 9000)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_fit():
    program = """
import numpy as np, scoring_gan, scoring_gan.solver.play as play
generate = play.Game.generate
play.Game.generate = lambda *given, **named: print(flush=True) or generate(*given, **named)
try:
    scoring_gan.fit_many([np.random.default_rng(0).normal(size=(5000, 20))] * 10_000)
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0].split() == ["stopped"]


def test_everything_that_takes_a_table_takes_a_file(tmp_path):
    frame = pd.DataFrame(contaminated("clean", 200, 3).data, columns=list("abc"))
    frame.to_parquet(path := tmp_path / "x.parquet")
    assert list(fit_many([open_table(path)])[0].feature_names_in_) == list("abc")
    y = frame.a > frame.a.median()
    assert RobustLDA().fit(open_table(path), y).score(open_table(path), y) > 0.9
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="x.parquet is not a Parquet file"):
        open_table(path)
