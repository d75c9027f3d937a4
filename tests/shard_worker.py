"""One process of the runs in test_shards.py. The last process holds every bad row."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import torch.distributed as dist

from scoring_gan import fit_sharded
from scoring_gan.estimator.shards import ShardError
from scoring_gan.fitting.streaming import Weighing
from scoring_gan.game.contamination import contaminated


def shard(n, rank):
    sample = contaminated("tight", n, 6)
    return np.split(sample.data[sample.bad.argsort(kind="stable")], [int(0.7 * n)])[rank]


def outcome(rows):
    try:
        return fit_sharded(rows)
    except ShardError as error:
        return str(error)


if __name__ == "__main__":
    rank = int(os.environ["RANK"])
    if sys.argv[1] == "die":
        dist.init_process_group("gloo")  # a group of the caller's own
        if rank == 1:
            Weighing.residuals = lambda *_: os._exit(9)
        fit_sharded(shard(150_000, rank))
    else:  # the first call makes the group, and the others find it
        spoilt = shard(500, rank)
        spoilt[7, 2] = np.inf if rank else 0
        cases = {
            "long": shard(400_000, rank),
            "short": shard(500, rank),
            "one empty": shard(500, 0)[: 500 * rank],
            "spoilt": spoilt,
            "unlike": shard(500, rank)[:, rank:],
        }
        results = {name: outcome(rows) for name, rows in cases.items()}
        results["short again"] = outcome(cases["short"])
        Path(sys.argv[1], f"{rank}.pickle").write_bytes(pickle.dumps(results))
