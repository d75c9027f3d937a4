"""One process of the runs in test_shards.py. The last process holds every bad row."""

import os
import pickle
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

from scoring_gan import fit_sharded
from scoring_gan.estimator.shards import ShardError
from scoring_gan.fitting.streaming import Weighing
from scoring_gan.game.contamination import contaminated
from scoring_gan.tables.chunks import as_chunks


def shard(n, rank):
    sample = contaminated("tight", n, 6)
    return np.split(sample.data[sample.bad.argsort(kind="stable")], [int(0.7 * n)])[rank]


def weights(n, rank):
    """Row 0 has none, and the others matter less and less."""
    return np.split(np.r_[0, np.linspace(4, 1, n - 1)], [int(0.7 * n)])[rank]


def outcome(rows, sample_weight=None, **options):
    try:
        return fit_sharded(rows, sample_weight, **options)
    except ShardError as error:
        return str(error)


if __name__ == "__main__":
    rank = int(os.environ["RANK"])
    if sys.argv[1] == "die":
        dist.init_process_group(
            "cuda:gloo"
        )  # The caller's own. Like NCCL's, it carries only tensors on a GPU.
        if rank == 1:
            Weighing.__call__ = lambda *_: os._exit(9)
        fit_sharded(shard(160_000, rank))
    else:  # the first call makes the group, and the others find it
        from simulated_device import DEVICE, counting

        spoilt = shard(500, rank)
        spoilt[7, 2] = np.inf if rank else 0
        results = {
            "long": outcome(shard(400_000, rank)),
            "short": outcome(shard(500, rank)),
            "one empty": outcome(shard(500, 0)[: 500 * rank]),
            "weighted": outcome(shard(500, rank), weights(500, rank)),
            "spoilt": outcome(spoilt),
            "unlike": outcome(shard(500, rank)[:, rank:]),
            "half weighted": outcome(shard(500, rank), weights(500, rank) if rank else None),
            "miscounted": outcome(shard(500, rank), weights(500, 0)),
        }
        with counting() as cost:
            rows = torch.tensor(shard(500, rank), device=DEVICE)
            results["on a device"] = outcome(rows, weights(500, rank), device=DEVICE.type)
        results["launches"] = cost.launches.total()
        slow = as_chunks(shard(500, rank))
        slow = replace(slow, read=lambda size, read=slow.read: time.sleep(4 * rank) or read(size))
        dist.barrier()
        results["slow"] = outcome(slow, timeout=2)
        results["short again"] = outcome(shard(500, rank))
        Path(sys.argv[1], f"{rank}.pickle").write_bytes(pickle.dumps(results))
