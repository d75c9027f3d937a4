"""Saved fits: whole, safe, and readable by later releases.

tests/fits/N holds files that a release with format N wrote, a table, and what each fit made of it then.
They are never written again.
"""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoring_gan import Beta, RobustLDA, RobustPCA, Savage, ScoringGAN, fit_many, load, save
from scoring_gan.game.contamination import contaminated
from scoring_gan.people import saving
from scoring_gan.people.command import main

FITS = Path(__file__).parent / "fits"
FRAME = pd.DataFrame(contaminated("tight", 400, 4).data, columns=["length", "Net mass", "c", "d"]).assign(
    note="x"
)


def outputs(model, table):
    if isinstance(model, ScoringGAN):
        return np.column_stack([model.score_samples(table), model.mahalanobis(table)])
    return (
        model.predict_proba(table) if isinstance(model, RobustLDA) else model.outlier_map(table).iloc[:, :2]
    )


@pytest.mark.parametrize(
    "path", sorted(FITS.glob("*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_old_files_give_what_they_gave(path):
    model, table = load(path), pd.read_csv(path.with_name("table.csv"))
    np.testing.assert_allclose(
        outputs(model, table), np.loadtxt(path.with_suffix(".txt")), rtol=1e-3, atol=1e-3
    )
    if isinstance(model, ScoringGAN):
        assert len(model.explain(table)) and len(model.groups_) and len(model.outliers_) == len(model.index_)


def test_this_version_has_files_with_every_part():
    manifests = ""
    for path in (FITS / str(saving.VERSION)).glob("*.npz"):
        with np.load(path) as entries:
            manifests += entries["manifest"].tobytes().decode()
    assert {name for name in saving.PARTS if f'"{name}": {{' not in manifests} <= {
        "Log",
        "Quadratic",
        "Boosting",
    }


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
    assert "p < 0.05" in printed and "Group 0 of the fitted table" in printed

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
