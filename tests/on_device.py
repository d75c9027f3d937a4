"""Every public path on the simulated device. test_devices.py runs this file in a process of its own."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from own_generator import Independent
from simulated_device import DEVICE, counting
from torch import nn

import scoring_gan as sg
from scoring_gan import PaperGAN, Schedule, ScoringGAN, plots
from scoring_gan.base.namespaces import to_numpy
from scoring_gan.estimator.settings import as_device
from scoring_gan.game.attacks import Attack
from scoring_gan.game.contamination import contaminated, scatter_error
from scoring_gan.solver.solve import solve_batch
from scoring_gan.tables import chunks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, BRIEF = contaminated("tight", 600, 4).data, Schedule(epochs=3, batch=50, discriminator_steps=2)


def there(values):
    return torch.tensor(values, device=DEVICE)


def on_both(action, least_launches=100):
    """What `action(move, device)` gives on the device and on the CPU."""
    with counting() as cost:
        found = action(there, DEVICE)
    assert cost.launches.total() > least_launches, "The device did none of the work."
    return found, action(np.asarray, "cpu")


def assert_same_fit(found, expected):
    """The two may round differently, which can move a decision or two."""
    assert scatter_error(found.covariance_, expected.covariance_) < 0.02
    assert (
        np.abs(found.location_ - expected.location_) < 0.02 * np.sqrt(expected.covariance_.diagonal())
    ).all()
    assert (found.outliers_ != expected.outliers_).mean() < 0.01


# The simulation


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.ones(3) * x,
        lambda x: torch.ones(()).add_(x[0]),
        lambda x: torch.stack([x[0], torch.ones(())]),
        lambda x: torch.ones(3)[x > 0],
        lambda x: x.gather(0, torch.arange(3)),
        lambda x: nn.Linear(3, 1)(x),
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: x.long() @ x.long(),
        lambda x: x.numpy(),
        np.asarray,
    ],
)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_the_simulation_refuses_what_cuda_refuses(mistake, mode):
    with mode():
        mistake(torch.ones(3))
        with pytest.raises((RuntimeError, TypeError), match="device"):
            mistake(torch.ones(3, device=DEVICE))


@pytest.mark.parametrize(
    ("action", "launches_waits_up_down"),
    [
        (lambda x: (x * torch.tensor(2.0)).T[0].sum(), (2, 0, 0, 0)),
        (lambda x: torch.full((3,), 2, device=DEVICE), (1, 0, 0, 0)),
        (lambda x: bool(x.any()), (1, 1, 0, 0)),
        (lambda x: x[x > 0], (2, 1, 0, 0)),
        (lambda x: x.__setitem__(x > 0, 0), (2, 0, 0, 0)),
        (lambda x: x[[0, 1]], (1, 1, 16, 0)),
        (lambda x: x.new_tensor([1, 2]), (0, 1, 8, 0)),
        (lambda x: torch.ones(2).to(DEVICE, non_blocking=True), (0, 0, 8, 0)),
        (lambda x: x.tolist(), (0, 1, 0, 36)),
        (torch.linalg.cholesky_ex, (1, 0, 0, 0)),
        (torch.linalg.cholesky, (1, 1, 0, 0)),
        (torch.linalg.eigh, (1, 1, 0, 0)),
    ],
)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_the_simulation_counts_what_cuda_pays_for(action, launches_waits_up_down, mode):
    x = torch.eye(3, device=DEVICE)
    with mode(), counting() as cost:
        action(x)
    assert tuple(cost.totals().values()) == launches_waits_up_down
    assert all("on_device.py" in line for line in cost.waits)


# The fast solver


def with_gaps(x):
    return np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x)


def with_wrong_cells(x):
    return x + 20 * (np.random.default_rng(0).random(x.shape) < 0.08)


LEVEL = np.arange(600)[:, None] % 3
FITS = {
    "a hidden group": (X, {}),
    "gaps and tails": (with_gaps(contaminated("far", 600, 4, dof=4).data), {}),
    "wrong cells": (with_wrong_cells(contaminated("clean", 600, 6).data), {}),
    "skew": (np.exp(contaminated("clean", 600, 4).data), {"max_iter": 3}),
    "a category": (np.hstack([X + 5 * LEVEL, LEVEL]), {"categories": [4]}),
    "a total": (np.column_stack([X, X.sum(1)]), {"max_iter": 3}),
    "wide": (contaminated("far", 40, 100).data, {}),
    "float32": (X.astype(np.float32), {}),
    "integers": ((100 * X).astype(int), {}),
    "plain": (X, {"plain": True, "tails": 5, "assume_centered": True}),
    "a Beta rule": (X, {"scoring_rule": sg.Beta(1, 0.5)}),
    "a Savage rule": (X, {"scoring_rule": sg.Savage(lambda t: t**4 + t**2)}),
}


@pytest.mark.parametrize("name", FITS)
def test_a_fit_is_that_of_the_cpu(name):
    x, settings = FITS[name]
    assert_same_fit(*on_both(lambda move, device: ScoringGAN(device=device, **settings).fit(move(x))))


def test_a_data_frame_with_labels_and_dates():
    frame = pd.DataFrame(X + 5 * LEVEL, pd.date_range("2020", periods=600), list("abcd"))
    frame["site"] = np.array(["east", "west", "north"])[LEVEL[:, 0]]
    assert_same_fit(*on_both(lambda move, device: ScoringGAN(device=device).fit(frame)))


def test_weights():
    weights = np.linspace(0, 1, 600)
    assert_same_fit(
        *on_both(lambda move, device: ScoringGAN(device=device).fit(move(X), None, move(weights)))
    )


def test_a_long_weighted_table_with_gaps_from_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_SAMPLED", 1)  # which leaves the solver's own sample
    sample, weights = contaminated("far", 30_000, 4), np.linspace(0, 1, 30_000)
    np.save(path := tmp_path / "rows.npy", with_gaps(sample.data))
    with counting() as cost:
        fits = on_both(lambda move, device: ScoringGAN(device=device).fit(sg.open_table(path), None, weights))
    assert_same_fit(*fits)
    assert "fitting/streaming.py" in cost.lines("launches")


def test_a_batch_with_gaps_heavy_tails_and_a_rival():
    rng = np.random.default_rng(0)
    lobes = rng.normal(size=(600, 4))
    lobes[:240] = Attack(0.4, groups=2, distance=2.5, along=0.3)(lobes[:240], rng)
    batch = np.stack([with_gaps(contaminated("far", 600, 4, dof=3).data), lobes])
    found, expected = on_both(lambda move, device: to_numpy(solve_batch(move(batch))))
    for pair in zip(found, expected, strict=True):
        assert scatter_error(*(fit.generator.scatter[0] for fit in pair)) < 0.02


def test_a_long_untidy_table(monkeypatch):
    """Its first game on the device is thrown away, and its passes meet sentinels, copies and skew."""
    monkeypatch.setattr("scoring_gan.fitting.sources.sample_rows", lambda p: 3000)
    x = contaminated("clean", 20_000, 4).data
    x[:, 0], x[1::7] = np.exp(x[:, 0]), x[0]
    found, expected = on_both(lambda move, device: ScoringGAN(device=device).fit(move(x)))
    assert found.skewed_ == [0]
    assert_same_fit(found, expected)
    x[:, 0], x[2::50, 1] = np.log(x[:, 0]), -999
    assert_same_fit(*on_both(lambda move, device: ScoringGAN(device=device).fit(move(x))))


@pytest.mark.parametrize("name", FITS)
def test_the_device_judges_rows_as_the_host_does(name):
    x, settings = FITS[name]
    model = ScoringGAN(**settings).fit(x[: len(x) * 3 // 4]).model_
    for found, expected in zip(*(model.test(model.read(x, 0, on)[1]) for on in (DEVICE, "cpu")), strict=True):
        assert_allclose(found, expected, rtol=3e-3, atol=1e-4)  # a group's odds are in float32


def test_many_tables_and_their_channels():
    tables, weights = X.reshape(2, 300, 4), np.linspace(1, 2, 300)
    found, expected = on_both(lambda move, device: sg.fit_many(move(tables), move(weights), device=device))
    for pair in zip(found, expected, strict=True):
        assert_same_fit(*pair)
    epochs = tables.swapaxes(1, 2)
    assert_allclose(
        *on_both(lambda move, device: sg.channel_covariance(move(epochs), device=device)), atol=0.02
    )


def test_which_device_is_taken():
    x = there(X)
    assert as_device("auto", 600, 4, x).type == "cpu" and as_device("auto", 10**6, 4, x) == DEVICE
    assert as_device("cpu", 10**6, 4, x).type == "cpu" and as_device(DEVICE.type, 600, 4, x) == DEVICE


def test_a_process_takes_the_device_of_its_local_rank(monkeypatch):
    monkeypatch.setattr(torch.get_device_module(DEVICE), "device_count", lambda: 4)
    assert [as_device(DEVICE.type, 600, 4, None, rank).index for rank in (0, 3, 5)] == [0, 3, 1]
    assert as_device(DEVICE, 600, 4, None, 3) == DEVICE


@pytest.fixture(scope="module")
def model():
    return ScoringGAN(device=DEVICE).fit(there(X))


def test_every_method_takes_a_tensor_on_the_device(model):
    x = with_gaps(X)
    for name in "mahalanobis impute score score_samples p_values decision_function predict".split():
        assert_allclose(*on_both(lambda move, _, name=name: getattr(model, name)(move(x)), 5), atol=1e-4)
    for method in (model.verdict, model.explain):
        pd.testing.assert_frame_equal(method(there(x)), method(x))
    assert len(model.intervals()) == 4 + 4 + 6


def test_a_fit_leaves_nothing_on_the_device(model, tmp_path):
    with counting() as cost:
        sg.save(model, tmp_path / "fit")
        copies = sg.load(tmp_path / "fit"), pickle.loads(pickle.dumps(model))
    assert not cost.downloads
    for copy in copies:
        assert_allclose(copy.p_values(X), model.p_values_, atol=1e-6)


def test_findings_plots_and_the_report(model, tmp_path):
    found = sg.Findings(there(X), model)
    pd.testing.assert_frame_equal(found.explanation, sg.Findings(X, model).explanation)
    for name in "distances classical quantiles correlations group history".split():
        assert getattr(plots, f"plot_{name}")(found).has_data()
    assert plots.plot_pair(found, 0, 1).has_data()
    plt.close("all")
    sg.write_report(found, tmp_path / "report.html")
    assert "600" in (tmp_path / "report.html").read_text("utf-8")
    assert sg.explore(there(X), model)


# The estimators that build on it


def test_pca():
    def fitted(move, device):
        pca = sg.RobustPCA(2, ScoringGAN(device=device)).fit(move(X))
        assert plots.plot_outlier_map(pca, move(X)).has_data()
        plt.close("all")
        return pca.inverse_transform(move(pca.transform(move(X))))

    assert_allclose(*on_both(fitted), atol=0.05)


def test_lda():
    x, y = X + 3 * LEVEL, LEVEL[:, 0]

    def fitted(move, device):
        lda = sg.RobustLDA(move([1, 1, 2]), ScoringGAN(device=device)).fit(move(x), move(y))
        return np.append(lda.predict_proba(move(x)), lda.score(move(x), move(y)))

    assert_allclose(*on_both(fitted), atol=0.03)


def test_regression():
    x, y = X[:, 1:], X[:, 0]

    def fitted(move, device):
        line = sg.RobustRegression(estimator=ScoringGAN(device=device)).fit(move(x), move(y))
        return np.append(line.predict(move(x)), line.score(move(x), move(y)))

    assert_allclose(*on_both(fitted), atol=0.02)


def test_comparison():
    found, expected = on_both(
        lambda move, device: sg.compare(move(X[:300]), move(X[300:]), ScoringGAN(device=device))
    )
    assert_allclose([found.p_centre, found.p_scatter], [expected.p_centre, expected.p_scatter], atol=0.03)


def test_skfolio():
    assert_same_fit(
        *on_both(lambda move, device: sg.SkfolioCovariance(ScoringGAN(device=device)).fit(move(X)).estimator_)
    )


# The book


PLAYERS = {
    "the defaults": {},
    "learned tails": {"generator": sg.G4, "network": sg.T4, "scoring_rule": sg.Beta(1, 0.5)},
    "modules from the host": {"generator": sg.G2(4), "network": sg.deep(4), "tails": 4},
    "a generator of one's own": {"generator": Independent},
}


@pytest.mark.parametrize("name", PLAYERS)
def test_algorithm_1_is_that_of_the_cpu(name):
    """The simulated device draws the CPU's random numbers, so even the loss curves agree."""
    module = torch.get_device_module(DEVICE)
    states = torch.get_rng_state(), module.get_rng_state()
    found, expected = on_both(
        lambda move, device: PaperGAN(schedule=BRIEF, device=device, **PLAYERS[name]).fit(move(X))
    )
    assert_same_fit(found, expected)
    assert_allclose(found.loss_curve_, expected.loss_curve_, atol=1e-5)
    assert all(map(torch.equal, states, (torch.get_rng_state(), module.get_rng_state())))
    with DEVICE:
        assert found.discriminator_(found.generator_(5)).device == DEVICE


def test_divergence():
    assert_allclose(
        *on_both(lambda move, device: sg.divergence(move(X[:300]), move(X[300:] + 1), steps=10)), atol=1e-4
    )


def test_depth():
    x = X[:200, :2]
    found, expected = on_both(lambda move, device: sg.deepest_scatter(move(x), rounds=2))
    assert_allclose(found, expected)
    assert sg.matrix_depth(there(found), there(x)) == sg.matrix_depth(found, x)


# What it costs. The bounds are a little above what is measured, and may only fall.


@pytest.mark.parametrize(("generator", "launches"), [(sg.G3, 360), (sg.G4, 500)])
def test_an_epoch_of_algorithm_1_never_waits(generator, launches):
    marks = []
    with counting() as cost:
        sg.algorithm_1(
            there(X),
            generator=generator,
            schedule=Schedule(3),
            on_epoch=lambda _: marks.append(cost.totals()),
        )
    spent = {name: marks[-1][name] - marks[-2][name] for name in marks[-1]}
    assert 0 < spent.pop("launches") <= launches and not any(spent.values())


COSTS = {  # Launches, waits, and the share of the table that goes up and comes down
    (5000, 20): (10_500, 28, 2.5, 1.5),
    (200_000, 20): (12_500, 34, 1.4, 0.9),
}


@pytest.mark.parametrize("shape", COSTS)
def test_what_a_fit_costs(shape):
    sample = contaminated("tight", *shape)
    x = there(sample.data)
    ScoringGAN(device=DEVICE).fit(x[:2000])  # sends up the tables that every fit shares
    with counting() as cost:
        model = ScoringGAN(device=DEVICE).fit(x)
    assert scatter_error(model.scatter_, sample.scatter) < 1.15 * sample.limit
    for what, bound, unit in zip(cost.totals(), COSTS[shape], (1, 1, x.nbytes, x.nbytes), strict=True):
        assert cost.totals()[what] <= bound * unit, f"Too many {what}:\n{cost.lines(what, 20)}"
