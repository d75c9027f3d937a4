"""fit_sharded in two real processes on the loopback interface."""

import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from shard_worker import shard, weights

from scoring_gan import ScoringGAN, fit_sharded
from scoring_gan.game.contamination import contaminated, scatter_error

WORKER = str(Path(__file__).with_name("shard_worker.py"))
LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    where = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    subprocess.run([*torchrun, *where, WORKER, folder], env=LOOPBACK, check=True, timeout=300)
    first, second = (pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in (0, 1))
    return {name: (first[name], second[name]) for name in first}


def test_shards_give_the_fit_of_the_whole(results):
    (first, second), sample = results["long"], contaminated("tight", 400_000, 6)
    np.testing.assert_array_equal(first.covariance_, second.covariance_)
    assert scatter_error(first.scatter_, sample.scatter) < 1.2 * sample.limit
    assert len(first.outliers_) == 280_000 and first.outliers_.mean() < 0.03
    assert second.outliers_[-80_000:].mean() > 0.95 and abs(first.contamination_ - 0.2) < 0.01
    assert (second.verdict(shard(400_000, 1)).outlier != second.outliers_).mean() < 1e-4


def test_a_short_table_is_fitted_as_in_one_process(results):
    whole = ScoringGAN().fit(np.vstack([shard(500, 0), shard(500, 1)]))
    np.testing.assert_allclose(
        np.concatenate([model.p_values_ for model in results["short"]]), whole.p_values_, atol=1e-4
    )
    assert [len(model.outliers_) for model in results["one empty"]] == [0, 350]


def test_weights_count_as_in_one_process_on_any_device(results):
    rows, counts = (np.concatenate([part(500, rank) for rank in (0, 1)]) for part in (shard, weights))
    whole = ScoringGAN().fit(rows, sample_weight=counts)
    for name, tolerance in [("weighted", 1e-6), ("on a device", 0.02)]:
        assert scatter_error(results[name][1].covariance_, whole.covariance_) < tolerance
        found = np.concatenate([model.p_values_ for model in results[name]])
        np.testing.assert_allclose(found, whole.p_values_, atol=tolerance)
    assert results["launches"][0] > 100
    assert all("in all of them" in error for error in results["half weighted"])
    assert all("process 1" in error and "150 rows" in error for error in results["miscounted"])


def test_a_slow_process_is_waited_for_only_so_long(results):
    waiting, slow = results["slow"]
    assert "timeout=2 seconds" in waiting and "lost" in slow
    with pytest.raises(ValueError, match="positive number of seconds"):
        fit_sharded(shard(500, 0), timeout=0)


def test_one_launch_fits_again_even_after_an_error(results):
    for first, again in zip(results["short"], results["short again"], strict=True):
        np.testing.assert_array_equal(again.p_values_, first.p_values_)


def test_bad_input_in_one_process_is_an_error_in_both(results):
    assert all(
        "process 1" in error and "infinite value in column 2, row 7" in error for error in results["spoilt"]
    )
    assert all("(6, 5) columns" in error for error in results["unlike"])


def test_a_process_that_dies_ends_the_run():
    """Without torchrun, which would stop the survivor itself, and in a group like NCCL's."""
    group = LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    survivor, lost = (
        subprocess.Popen(
            [sys.executable, WORKER, "die"], env=group | {"RANK": rank}, stderr=subprocess.PIPE, text=True
        )
        for rank in "01"
    )
    try:
        assert "Another process was lost" in survivor.communicate(timeout=120)[1]
        assert survivor.returncode == 1 and lost.wait(timeout=10) == 9
    finally:
        for process in (survivor, lost):
            process.kill()
            process.communicate()
