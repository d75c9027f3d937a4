"""A small run of each benchmark, and the protocols of those on real tables."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks import cellwise, command, corpus, paper, peers, scale, speed, steadiness, verdicts
from benchmarks.detectors import DETECTORS, Detection
from benchmarks.interfaces import interfaces
from scoring_gan import plots
from scoring_gan.game.contamination import autoregressive, contaminated, scatter_error

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def run(monkeypatch):
    """The command, whose choice of threads does not outlive the test."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    yield lambda line, *paths: command.main([*line.split(), *map(str, paths)])
    torch.set_num_threads(threads)


def test_the_panel_shows_a_hidden_group_misleading_the_peers(run, tmp_path):
    table = run("--rows 600 --columns 8 --seeds 1 --peers MinCovDet OGK --out", tmp_path / "panel.csv")
    assert table.loc["tight", "ScoringGAN"] < 0.4 < 0.7 < table.loc["tight", ["MinCovDet", "OGK"]].min()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "panel.csv", index_col=0), table, rtol=1e-3)


def test_other_contaminations_tails_and_components(run):
    assert run("distinct --rows 300 --columns 4 --seeds 1").loc["twin"].max() < 1.25
    assert run("tails --rows 1500 --columns 4 --seeds 1").loc["far"].max() < 0.5
    assert run("components --rows 1500 --columns 10 --seeds 1").ratio["tight"] < 1.3


def test_false_alarms_and_power():
    assert verdicts.alarms(200, 3, range(5)).stack().between(0.002, 0.025).all()
    caught = verdicts.power(400, 8, range(1))
    assert caught.loc["tight", "ScoringGAN"] > 0.95 > 0.2 > caught.loc["tight", "MinCovDet"]


def test_wrong_cells_skew_and_foreign_classes():
    assert verdicts.cells(500, 8, range(1))["error ratio"].median() < 1.5
    assert verdicts.skew(600, 3, range(1))["600 rows"].max() < 0.03
    found = verdicts.classes(0, 0, range(1))
    flagged = found["good flagged"]
    assert flagged.drop("wine 0, with 1").max() < 0.08 and found.AUC.mean() > 0.93
    assert flagged["wine 0, with 1"] <= 7 / 59  # seven of those wines stand apart by their malic acid


def test_peers_run_in_a_process_of_their_own_which_can_be_stopped():
    sample = contaminated("far", 2000, 4, share=0.05)
    for method in ["MinCovDet", *(name for name in peers.available() if name in peers.IN_R)]:
        estimate, seconds, megabytes = peers.apart(method, sample.data)
        assert scatter_error(estimate, sample.scatter) < 0.4 and seconds > 0 and 0 <= megabytes < 500, method
    assert peers.apart("MinCovDet", sample.data, limit=0).estimate is None


def test_sizes_and_leads():
    table = scale.sizes([(2000, 10)], ["ScoringGAN"], seed=0, patience=600)
    assert (table.error < 1.1 * table.limit).all()
    table = speed.leads([(300, 4)], ["MinCovDet"], range(1))
    assert len(table) == 2 and (table["error over limit"] < 1.5).all()
    assert (table["MinCovDet over ours, worst kind"] <= table["MinCovDet over ours"]).all()


def test_the_held_out_tables_are_not_among_those_for_tuning():
    held_out, tuned = (set(path.read_text("utf-8").split()) for path in (corpus.HELD_OUT, corpus.TABLES))
    assert len(held_out) > 100 and not held_out & tuned


def test_files_read_in_pieces():
    table = scale.disk(2000, 5, range(1))
    assert (table.error[:2] < 1.3 * table.limit[:2]).all()


def test_interfaces():
    table = interfaces(200, 3, range(1))
    timed = " ".join(table.index)
    assert all(name in timed for name in plots.__all__ if name.startswith("plot_") and name != "plot_group")
    assert (table > 0).all(axis=None) and 0.05 < table.loc["size of the report, MB"].item() < 1


def test_a_setting_of_the_paper_draws_its_law():
    sample = paper.Setting(20_000, 4, 0.3, bad="A").draw(0)
    np.testing.assert_allclose(np.median(sample.data[sample.bad], axis=0), [2.25, -2.25] * 2, atol=0.05)
    np.testing.assert_allclose(np.cov(sample.data[~sample.bad].T), autoregressive(4), atol=0.04)
    assert abs(sample.bad.mean() - 0.3) < 0.01


def test_the_first_row_of_the_papers_table_6(tmp_path):
    published = pd.read_csv(Path(__file__).parents[1] / "nbs/data/paper/published.csv")
    published.query("p == 10")[:1].to_csv(tmp_path / "published.csv", index=False)
    tables = paper.main(["tables", "--folder", str(tmp_path), "--runs", "2"])
    algorithm = paper.main(["algorithm", "--folder", str(tmp_path), "--runs", "1", "--epochs", "150"])
    assert (tmp_path / "tables.csv").exists()
    assert (tables.error < 1.05 * tables.limit).all() and (algorithm.error < 0.4).all()
    assert (tables[["our Tyler", "our Kendall"]] > 2).all(axis=None)


RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(50, 2, (500, 3)), columns=list("abc")).assign(
    number=RNG.permutation(500), time=np.arange(500.0), grade=RNG.integers(5, size=500), name="x"
)


def test_errors_are_planted_in_measurements_and_nowhere_else():
    measured = corpus.measured_columns(TABLE)
    assert measured == list("abc")
    spoilt, wrong = corpus.with_wrong_cells(TABLE, measured, np.random.default_rng(1))
    changed = (spoilt != TABLE).stack()
    assert len(wrong) == 10 and set(changed.index[changed]) == set(wrong.items())

    grouped, rows = corpus.with_group(TABLE, measured, np.random.default_rng(1))
    assert len(rows) == 50 and set(np.flatnonzero((grouped != TABLE).any(axis=1))) == set(rows)
    np.testing.assert_allclose(grouped.loc[rows, measured].std(), 0.2, rtol=0.3)


def test_a_detector_that_knows_the_truth_gets_full_marks():
    def oracle(table, measured):
        new = table != (TABLE if len(table) == len(TABLE) else table)
        flagged = new.any(axis=1).to_numpy()
        return Detection(1.0 * flagged, flagged, table[measured].std(), new.idxmax(axis=1))

    found = corpus.figures(oracle, TABLE, np.random.default_rng(1))
    assert [found[name] for name in ("noisy", "unsteady", "false")] == [0, 0, 0]
    assert [found[name] for name in ("precision", "caught", "right cell", "group caught")] == [1, 1, 1, 1]

    def fickle(table, measured):
        return Detection(np.zeros(len(table)), np.full(len(table), len(table) == 500))

    found = corpus.figures(fickle, TABLE, np.random.default_rng(1))
    assert [found[name] for name in ("noisy", "unsteady", "false", "precision")] == [1, 1, 1, 0.02]


def test_the_corpus_command_counts_a_failure_and_goes_on(run, tmp_path, monkeypatch, capsys):
    (names := tmp_path / "names.txt").write_text("datasets/iris\nno/such\ndatasets/quakes\n")
    monkeypatch.setitem(DETECTORS, "broken", lambda table, measured: 1 / 0)
    table = run("corpus --every 2 --tables", names, "--details", tmp_path / "details.csv")
    assert table.failed.to_dict() == {name: name == "broken" for name in DETECTORS}
    assert "broken failed on datasets/iris" in capsys.readouterr().err
    assert (table.precision.drop("broken") > 0.1).all()  # a random ranking gets 0.02
    assert len(pd.read_csv(tmp_path / "details.csv")) == 2 * len(DETECTORS)


def test_steadiness_matches_rows_and_columns_by_label():
    def fit(flagged, spreads, rows=range(1000)):
        covariance = np.diag(np.square(list(spreads.values())))
        flags = np.isin(rows, flagged)
        return SimpleNamespace(outliers_=flags, index_=rows, covariance_=covariance, columns_=list(spreads))

    first = fit(range(10), {"a": 1, "b": 2})
    for second, expected in [
        (fit(range(14), {"b": 2.09, "a": 1}, range(1000)[::-1]), [True, True]),
        (fit(range(15), {"a": 1, "b": 2}), [False, True]),
        (fit(range(10), {"a": 0.95, "b": 2}), [True, False]),
        (fit(range(10), {"a": 1}), [True, False]),
    ]:
        found = steadiness.compare(first, second)
        assert [found["steady flags"], found["steady spreads"]] == expected


def test_a_plain_table_is_steady(run, monkeypatch):
    spoilt = TABLE[list("abc")].copy()
    spoilt.loc[:9, "a"] *= 10
    monkeypatch.setattr(steadiness, "load", lambda name: spoilt)
    table = run("steadiness --every 1000")
    assert table.steady.to_dict() == dict.fromkeys([*steadiness.CHANGES, "all four"], 1)


def test_far_anomalies_are_ranked_first_by_every_method(run, tmp_path):
    with pytest.raises(SystemExit, match="no .npz file"):
        run("labelled", tmp_path)
    anomalous, x = np.arange(300) < 6, np.random.default_rng(0).normal(size=(300, 4))
    x[anomalous] += 15 * np.sign(x[anomalous])
    np.savez(tmp_path / "far.npz", X=np.c_[x, np.ones(300)], y=anomalous)
    found = run("labelled", tmp_path).loc["mean"]
    assert found.filter(like="AUC").tolist() == pytest.approx([1] * 4)
    assert found["caught"] == 1 and found["false"] < 0.03


def test_the_cellwise_protocol(run, monkeypatch):
    clean, spoilt = cellwise.draw(6, seed=0)
    wrong = spoilt != clean
    assert abs(wrong.mean() - 0.1) < 0.01 and abs(spoilt[wrong].mean() - 6) < 0.02
    np.testing.assert_allclose(np.corrcoef(clean.T)[0, :3], [1, -0.9, 0.81], atol=0.03)

    twice = SimpleNamespace(fit=lambda x: SimpleNamespace(covariance_=2 * cellwise.TRUTH))
    monkeypatch.setitem(cellwise.METHODS, "twice", lambda: twice)
    np.testing.assert_allclose(run("cellwise --methods twice").twice, np.log(2))
