"""The right rows are flagged, for the right reasons, on the kinds of table that people have."""

import numpy as np
import pandas as pd
import pytest

from scoring_gan import ScoringGAN
from scoring_gan.game.contamination import Law, autoregressive, contaminated, scatter_error


def normal(rng, n, p):
    return Law(np.zeros(p), autoregressive(p)).draw(n, rng)


def beside(column):
    return lambda rng: np.column_stack([normal(rng, 300, 3), column(rng)])


TABLES = {
    "microvolts": lambda rng: 1e-6 * normal(rng, 150, 4),
    "large integers": lambda rng: (1.6e12 + 5e3 * normal(rng, 200, 2)).astype(np.int64),
    "float32": lambda rng: (500 + normal(rng, 200, 3)).astype(np.float32),
    "ratings": lambda rng: (2.2 + 0.55 * normal(rng, 250, 5)).round().clip(1, 5),
    "one coarse column": lambda rng: (0.5 * normal(rng, 60, 1)).round(),
    "constant": beside(lambda rng: np.full(300, 7.0)),
    "yes or no": beside(lambda rng: rng.random(300) < 0.1),
    "mostly zero": beside(lambda rng: (rng.random(300) < 0.2) * rng.lognormal(3, 1, 300)),
    "often zero": beside(lambda rng: (rng.random(300) < 0.75) * rng.gamma(4, 5, 300)),
    "counts": beside(lambda rng: rng.geometric(0.2, 300)),
    "skewed": beside(lambda rng: rng.lognormal(size=(300, 2))),
    "a total": lambda rng: normal(rng, 200, 3) @ np.c_[np.eye(3), np.ones(3)],
    "mostly one record": lambda rng: normal(rng, 200, 3)[np.arange(200).clip(max=70)],
    "resampled": lambda rng: rng.choice(normal(rng, 200, 3), 400),
    "gaps": lambda rng: np.where(
        rng.random((200, 6)) < [0, 0, 0.1, 0.1, 0.4, 0.95], np.nan, normal(rng, 200, 6)
    ),
    "twelve rows": lambda rng: normal(rng, 12, 3),
    "two rows per column": lambda rng: normal(rng, 60, 30),
    "wide": lambda rng: normal(rng, 35, 120),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("seed", [100, 101])
def test_one_gross_cell_is_found_and_little_else(kind, seed):
    x = TABLES[kind](np.random.default_rng(seed))
    x[4, 0] += 60 * x[:, 0].std()
    model = ScoringGAN().fit(x)
    assert model.outliers_[4] and model.outliers_.sum() <= 2 + 0.04 * len(x)
    assert 0 in model.explain(x).loc[[4], "column"].tolist()
    assert model.verdict(x).outlier.tolist() == model.outliers_.tolist()
    spread = np.sqrt(model.covariance_.diagonal())
    assert np.linalg.eigvalsh(model.covariance_ / np.outer(spread, spread)).min() > 0
    assert 0.3 < spread[0] / np.delete(x[:, 0], 4).astype(float).std() < 2


@pytest.mark.parametrize("kind", ["tight", "masked", "point", "twin"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_poisoned_fifth_is_flagged_and_measured(kind, missing):
    sample = contaminated(kind, 6000, 20, seed=100)
    x = np.where(np.random.default_rng(0).random((6000, 20)) < missing, np.nan, sample.data)
    model, bad = ScoringGAN().fit(x[:4000]), sample.bad[:4000]
    assert (model.outliers_ & (model.membership_ < 0.5))[bad].mean() > 0.95 and model.outliers_[
        ~bad
    ].mean() < 0.02
    assert model.contamination_ == pytest.approx(bad.mean(), abs=0.02)
    assert model.verdict(x[:4000]).reason[bad].str.endswith("group").mean() > 0.9
    assert ((model.p_values(x[4000:]) < 0.01) == sample.bad[4000:]).mean() > 0.97


@pytest.mark.parametrize(("dof", "size"), [(np.inf, 7), (np.inf, 1e5), (4, 30)])
def test_scattered_errors_are_left_out_and_flagged(dof, size):
    sample, rng = contaminated("clean", 2000, 20, dof=dof, seed=100), np.random.default_rng(0)
    wrong = rng.random((2000, 20)) < 0.05
    clean, model = ScoringGAN().fit(sample.data), ScoringGAN().fit(sample.data + size * wrong)
    assert scatter_error(model.scatter_, sample.scatter) < 1.5 * scatter_error(clean.scatter_, sample.scatter)
    assert model.dof_ == pytest.approx(dof, rel=0.2)
    assert model.outliers_[wrong.any(1)].mean() > 0.97 and model.outliers_[~wrong.any(1)].mean() < 0.025


def test_gaps_do_not_shrink_variances_even_when_they_depend_on_another_column():
    x = normal(np.random.default_rng(0), 5000, 4)
    x[x[:, 0] > 0, 1] = np.nan
    x[0] = np.nan
    model = ScoringGAN().fit(x)
    assert scatter_error(model.covariance_, autoregressive(4)) < 0.1 and abs(model.location_[1]) < 0.06
    assert model.p_values_[0] == 1


@pytest.mark.parametrize("shift", [5, 12])
def test_a_one_sided_cluster_is_not_skew(shift):
    x = normal(np.random.default_rng(1), 1000, 3)
    x[:150, 0] += shift
    model = ScoringGAN().fit(x)
    assert not model.skewed_ and model.outliers_[:150].mean() > 0.95


def test_columns_with_tails_of_their_own_are_not_full_of_errors():
    assert ScoringGAN().fit(np.random.default_rng(0).standard_t(4, (2000, 30))).outliers_.mean() < 0.03


FRAME = pd.DataFrame(normal(np.random.default_rng(0), 300, 3), columns=list("abc"))


@pytest.mark.parametrize(
    "table",
    [
        FRAME.assign(total=FRAME.a),
        FRAME.assign(total=1e9 + FRAME.a - 1e-3 * FRAME.c),
        (FRAME.assign(total=FRAME.a + FRAME.b) + 100).astype("float32"),
        FRAME.assign(total=FRAME.a + FRAME.b + FRAME.c).round(2),
        FRAME.assign(total=FRAME.a + FRAME.b, c=FRAME.c.mask(FRAME.index % 7 == 0)),
    ],
    ids=["copy", "offset", "float32", "rounded", "gaps"],
)
def test_rows_that_break_a_relation_are_flagged(table):
    table = table.copy()
    table.loc[:19, "total"] += 0.25
    model = ScoringGAN().fit(table)
    assert model.outliers_[:20].all() and model.outliers_[20:].mean() < 0.04


def test_labels_carry_through_and_other_columns_are_named():
    table = FRAME.assign(id=range(300), when=pd.Timestamp("2024-05-01"), who="x").set_axis(
        FRAME.index.map("r{}".format)
    )
    table.loc["r7", "b"] = 40
    model = ScoringGAN().fit(table)
    assert model.columns_.tolist() == list("abc") and model.index_.equals(table.index)
    assert model.set_aside_ == {"id": "id", "when": "date", "who": "text"}
    first = model.explain(table).reset_index().iloc[0]
    assert first.tolist()[:4] == ["r7", "wrong cell", "b", 40] and abs(first.expected) < 3
    assert model.explain(table[:0].reindex(["new"]).assign(a=0.0)).empty
    assert model.predict(table.loc[["r7"]]).tolist() == [-1]


@pytest.mark.parametrize("seed", range(3))
def test_a_group_beside_a_very_skewed_column_does_not_make_the_others_skewed(seed):
    sample = contaminated("tight", 6000, 10, seed=seed)
    x = np.c_[np.exp(sample.data[:, 0]), sample.data[:, 1:]]
    model = ScoringGAN().fit(x)
    assert model.skewed_ == [0]
    assert model.outliers_[sample.bad].mean() > 0.95 and model.outliers_[~sample.bad].mean() < 0.02


def test_a_column_that_is_mostly_gaps_keeps_its_correlations():
    ratios = []
    for seed in range(6):
        x = normal(rng := np.random.default_rng(seed), 1000, 5)
        x[gaps := rng.random(1000) < 0.8, 0] = np.nan
        covariance = ScoringGAN(shrinkage=0).fit(x).covariance_
        found = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        ratios.append(found / np.corrcoef(x[~gaps, :2].T)[0, 1])
    assert abs(np.mean(ratios) - 1) < 0.05
