"""No entry point drops the imaginary part of its input."""

import numpy as np
import pandas as pd
import pytest
import torch

import scoring_gan as sg
from scoring_gan.solver.solve import solve_batch

REAL = np.random.default_rng(0).normal(size=(200, 2))
ENTRIES = {
    "divergence, first sample": lambda z: sg.divergence(z, REAL),
    "divergence, second sample": lambda z: sg.divergence(REAL, z),
    "matrix_depth, rows": lambda z: sg.matrix_depth(np.eye(2), z),
    "matrix_depth, scatter": lambda z: sg.matrix_depth(z[:2], REAL),
    "deepest_scatter": sg.deepest_scatter,
    "algorithm_1": sg.algorithm_1,
    "channel_covariance": lambda z: sg.channel_covariance(z.T),
    "ScoringGAN": lambda z: sg.ScoringGAN().fit(z),
    "PaperGAN": lambda z: sg.PaperGAN().fit(z),
    "RobustPCA": lambda z: sg.RobustPCA().fit(z),
    "RobustLDA": lambda z: sg.RobustLDA().fit(z, np.arange(200) % 2),
    "SkfolioCovariance": lambda z: sg.SkfolioCovariance().fit(z),
}


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, torch.tensor])
@pytest.mark.parametrize("name", ENTRIES)
def test_complex_samples_are_refused(name, container):
    with pytest.raises(ValueError, match="[Cc]omplex"):
        ENTRIES[name](container(REAL + 9j))


def test_the_solver_refuses_complex_rows_and_counts():
    x = torch.tensor(REAL)[None]
    for arguments in ([x + 9j], [x, torch.ones(1, 200) + 1j]):
        with pytest.raises(ValueError, match="Complex"):
            solve_batch(*arguments)
