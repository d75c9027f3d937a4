"""Saved fits: whole, safe, and readable by later releases.

tests/fits/N holds files that a release with format N wrote, a table, and what each fit made of it then.
They are never written again.
"""

import datetime
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoring_gan import Beta, RobustLDA, RobustPCA, RobustRegression, Savage, ScoringGAN, fit_many, load, save
from scoring_gan.game.contamination import contaminated
from scoring_gan.people import saving
from scoring_gan.people.archive import decoded, fields_of
from scoring_gan.people.command import main

FITS = Path(__file__).parent / "fits"
FRAME = pd.DataFrame(contaminated("tight", 400, 4).data, columns=["length", "Net mass", "c", "d"]).assign(
    note="x"
)


@pytest.mark.parametrize("name", ["awkward", "scattered", "group", "short", "dated"])
def test_format_2_fits_give_what_they_gave(name):
    model = load(path := FITS / f"2/{name}.npz")
    table = pd.read_csv(FITS / "2/table.csv")[model.feature_names_in_]
    found = np.column_stack([model.p_values(table), model.mahalanobis(table)])
    np.testing.assert_allclose(found, np.loadtxt(path.with_suffix(".txt")), rtol=1e-3, atol=1e-12)


def test_a_stored_regression_gives_what_it_gave():
    model = load(FITS / "2/regression.npz")
    table = pd.read_csv(FITS / "2/table.csv")[model.feature_names_in_]
    np.testing.assert_allclose(model.predict(table), np.loadtxt(FITS / "2/regression.txt"), atol=1e-4)
    assert np.isfinite(model.summary().to_numpy()).all()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["lda", "pca"])
def test_stored_classifiers_and_components_give_what_they_gave(name, version):
    model = load(FITS / f"{version}/{name}.npz")
    table = pd.read_csv(FITS / f"{version}/table.csv")[model.feature_names_in_]
    found = model.predict_proba(table) if name == "lda" else model.outlier_map(table).iloc[:, :2]
    np.testing.assert_allclose(found, np.loadtxt(FITS / f"{version}/{name}.txt"), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["long", "wide"])
def test_format_1_fits_keep_their_results_and_their_flags(name, tmp_path):
    model, table = load(path := FITS / f"1/{name}.npz"), pd.read_csv(FITS / "1/table.csv")
    log_p, distances = np.loadtxt(path.with_suffix(".txt")).T
    np.testing.assert_allclose(model.mahalanobis(table), distances, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(model.predict(table) == -1, log_p < model.offset_)
    assert len(model.explain(table)) and len(model.groups_) and len(model.outliers_) == len(model.index_)

    with np.load(path) as entries:
        stored = vars(decoded(json.loads(entries["manifest"].tobytes())["fit"], entries))
    public = [name for name in stored if name.endswith("_") and name != "error_"]
    assert len(public) > 15
    for attribute in public:
        np.testing.assert_array_equal(getattr(model, attribute), stored[attribute], attribute)

    save(model, tmp_path / "again.npz")
    pd.testing.assert_frame_equal(load(tmp_path / "again.npz").verdict(table), model.verdict(table))


def test_the_page_on_the_format_lists_every_field():
    page = json.loads((Path(__file__).parents[1] / "nbs/formats.ipynb").read_text("utf-8"))
    text = "".join("".join(cell["source"]) for cell in page["cells"])
    named = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", text))))
    assert not {part for path in fields_of(saving.Saved) for part in path.split(".")} - named


def awkward_table():
    """With a category, a skewed column, a point mass, a sentinel, gaps, a clump and a group."""
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=(1200, 6)), rng.integers(2, size=1200)
    x[:100] = 0.5 + x[:100] / 10 * [0.8, 1, 1, 1, 1, 3]
    x[100:200, 3:5] += 9
    x[:, 0], x[-60:, 1], x[-20:, 2], x[-90:-80, 3] = np.exp(x[:, 0]), 0, -999, np.nan
    x[200:, 5] += 5 * site[200:]
    return pd.DataFrame(x).add_prefix("m").assign(site=np.array(["east", "west"])[site])


@pytest.mark.parametrize("rows", [True, False])
def test_every_part_of_a_model_comes_back(rows, tmp_path):
    table = awkward_table()
    model = ScoringGAN(categories=["site"]).fit(table[::2])
    test = model.model_.test
    assert test.clumps and model.skewed_ and len(test.preprocessing.ties.sentinels) and len(model.groups_) > 1
    save(model, tmp_path / "fit.npz", rows=rows)
    back, some = load(tmp_path / "fit.npz"), table if rows else table[1::2]
    pd.testing.assert_frame_equal(back.explain(some), model.explain(some))
    pd.testing.assert_frame_equal(back.categories_["site"], model.categories_["site"])
    assert len(back.outliers_) == 600 * rows
    assert rows or not len(back.model_.test.fitted.keys)
    assert "Tails" in back._repr_html_() and back.get_params() == model.get_params()


@pytest.mark.parametrize(
    "estimator", [RobustPCA(2, ScoringGAN(tails=5)), RobustLDA([1, 2])], ids=["pca", "lda"]
)
def test_components_and_classifiers_come_back(estimator, tmp_path):
    model = estimator.fit(FRAME, FRAME.c > FRAME.c.median())
    save(model, tmp_path / "fit.npz")
    back = load(tmp_path / "fit.npz")
    np.testing.assert_array_equal(back.transform(FRAME), model.transform(FRAME))
    assert vars(back).keys() == vars(model).keys() and repr(back) == repr(model)


@pytest.mark.parametrize("rows", [True, False])
def test_a_regression_comes_back(rows, tmp_path):
    y = (table := awkward_table()).pop("m5")
    model = RobustRegression(["site"], 0.05, ScoringGAN(tails=5)).fit(table, y)
    save(model, tmp_path / "fit.npz", rows)
    back = load(tmp_path / "fit.npz")
    np.testing.assert_array_equal(back.predict(table), model.predict(table))
    pd.testing.assert_frame_equal(back.summary(), model.summary())
    assert vars(back).keys() == vars(model).keys() and repr(back) == repr(model)
    if rows:
        pd.testing.assert_frame_equal(back.residuals_, model.residuals_)
    else:
        assert not len(back.outliers_) and not hasattr(back, "residuals_")


@pytest.mark.parametrize("name", ["1/long", "1/wide", "2/awkward", "2/short"])
def test_stored_fits_have_intervals(name):
    found = load(FITS / f"{name}.npz").intervals()
    assert np.isfinite(found.low).all() and (found.low < found.high).all()


def test_a_file_that_is_damaged_anywhere_is_named(tmp_path):
    save(ScoringGAN().fit(FRAME), path := tmp_path / "fit.npz")
    whole, expected = path.read_bytes(), load(path).p_values(FRAME)
    for place in range(0, len(whole), len(whole) // 40):
        path.write_bytes(
            whole[:place] + bytes(255 - each for each in whole[place : place + 8]) + whole[place + 8 :]
        )
        try:
            np.testing.assert_array_equal(load(path).p_values(FRAME), expected)  # no byte that matters
        except ValueError as error:
            assert f"{path} is not a saved fit" in str(error)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 805, 2, name="row"),
        pd.date_range("2020", periods=400, tz="Europe/Oslo"),
        pd.period_range("2020", periods=400, freq="M"),
        pd.MultiIndex.from_product([range(200), ["a", "b"]], names=["n", None]),
        pd.Index(["é", (1, 2), datetime.date(2020, 1, 1), None, *range(396)]),
        pd.CategoricalIndex(list("ab") * 200),
    ],
    ids=lambda index: type(index).__name__,
)
def test_everything_comes_back(index, tmp_path):
    table = FRAME.set_axis(index)
    model = ScoringGAN(Beta(1, 0.5), alpha=0.05).fit(table)
    save(model, tmp_path / "fit")
    back = load(tmp_path / "fit")
    assert back.get_params() == model.get_params() and vars(back).keys() == vars(model).keys()
    assert (
        back.index_.equals(index) and back.index_.names == index.names and back.set_aside_ == {"note": "text"}
    )
    np.testing.assert_array_equal(back.covariance_, model.covariance_)
    for name in ("groups_", "history_"):
        pd.testing.assert_frame_equal(getattr(back, name), getattr(model, name))
    pd.testing.assert_frame_equal(back.explain(table), model.explain(table))


def test_settings_that_are_code_do_not_stop_a_save(tmp_path):
    (model,) = fit_many(
        [FRAME], scoring_rule=Savage(lambda t: t * (t - 1)), random_state=np.random.default_rng(0)
    )
    save(model, tmp_path / "fit.npz")
    np.testing.assert_allclose(load(tmp_path / "fit.npz").p_values(FRAME), model.p_values(FRAME), atol=1e-6)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_other_files_are_refused_and_run_nothing(tmp_path):
    path, witness = tmp_path / "fit.npz", tmp_path / "ran"
    save(ScoringGAN().fit(FRAME), path)
    whole = path.read_bytes()

    def with_manifest(manifest):
        np.savez(path, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8))

    for spoil in (
        lambda: path.write_bytes(whole[: len(whole) // 2]),
        lambda: path.write_bytes(b""),
        lambda: path.write_bytes(pickle.dumps(Touches(witness))),
        lambda: np.savez(path, manifest=np.array([Touches(witness)], object)),
        lambda: np.savez(path, x=np.zeros(3)),
        lambda: with_manifest({"version": 1, "fit": {"Path": {}}}),
    ):
        spoil()
        with pytest.raises(ValueError, match="not a saved fit"):
            load(path)
    assert not witness.exists()
    with_manifest({"version": saving.VERSION + 1})
    with pytest.raises(ValueError, match="Upgrade"):
        load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "fit.npz").write_text("before")
    with pytest.raises(ValueError, match="cannot be saved"):
        save(ScoringGAN().fit(FRAME.set_axis([frozenset([i]) for i in range(400)])), path)
    assert path.read_text() == "before"


def test_the_command_keeps_a_fit_and_judges_by_it(tmp_path, capsys):
    old, new, fit, out = (str(tmp_path / name) for name in ("old.csv", "new.csv", "fit.npz", "out.csv"))
    FRAME[:300].to_csv(old, index=False)
    assert main([old, "--alpha", "0.05", "--save", fit]) == 0
    fresh = FRAME[300:].copy()
    fresh.loc[300, "c"] = 99
    expected = load(fit).verdict(fresh)

    # Other order, case and separator, one column more and one fewer.
    fresh.iloc[:, [3, 1, 0, 2]].rename(columns=str.upper).assign(batch=0.5).to_csv(new, index=False, sep=";")
    capsys.readouterr()
    assert main([new, "--fit", fit, "--out", out]) == 0
    printed, rows = capsys.readouterr().out, pd.read_csv(out, sep=";")
    np.testing.assert_allclose(rows.p_value, expected.p_value, atol=1e-6)
    assert rows.outlier.tolist() == expected.outlier.tolist() and rows.odd_cells[0].startswith("c is 99")
    members = ((rows.group == 0) & (rows.reason != "borderline")).sum()
    assert "p < 0.05" in printed and f"Group 0: {members} rows" in printed and members > 10

    fresh[:1].to_csv(new, index=False)
    assert main([new, "--fit", fit, "--report", str(tmp_path / "one.html")]) == 0
    fresh.drop(columns="c").to_csv(new, index=False)
    assert main([new, "--fit", fit]) == 1 and "no column 'c'" in capsys.readouterr().err
    assert main([old, "--fit", fit, "--report", fit]) == 1 and "overwrite" in capsys.readouterr().err


def test_the_command_takes_a_fit_to_an_array_in_order(tmp_path, capsys):
    table, fit = str(tmp_path / "table.csv"), str(tmp_path / "fit.npz")
    FRAME.to_csv(table, index=False)
    save(model := ScoringGAN().fit(FRAME.iloc[:, :4].to_numpy()), fit)
    assert main([table, "--fit", fit, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["flagged"] == model.outliers_.sum()
    assert (
        main([table, "--fit", fit, "--columns", "c,d"]) == 1 and "4 columns, not 2" in capsys.readouterr().err
    )
    save(RobustPCA().fit(FRAME), fit)
    assert main([table, "--fit", fit]) == 1 and "holds a RobustPCA" in capsys.readouterr().err
