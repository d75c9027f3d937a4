"""What a fit costs on the simulated device: `python tests/device_costs.py 200000x100 --lines waits`."""

import argparse

import torch
from simulated_device import DEVICE, counting

from scoring_gan import ScoringGAN
from scoring_gan.game.contamination import PANEL, contaminated

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["5000x20", "200000x100"])
    parser.add_argument("--kind", default="tight", choices=PANEL, help="of contamination")
    parser.add_argument("--from-host", action="store_true", help="pass an array, not a tensor on the device")
    parser.add_argument(
        "--lines", choices=["launches", "waits", "uploads", "downloads"], help="list their source"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    ScoringGAN(device=DEVICE).fit(contaminated(options.kind, 500, 5).data)  # pays for what is done only once
    for size in options.sizes:
        x = contaminated(options.kind, *map(int, size.split("x"))).data
        table = x if options.from_host else torch.tensor(x, device=DEVICE)
        with counting() as cost:
            ScoringGAN(device=DEVICE).fit(table)
        launches, waits, uploads, downloads = cost.totals().values()
        print(
            f"{size}: {launches:,} launches, {waits:,} waits, {uploads / 1e6:.2f} MB up and "
            f"{downloads / 1e6:.2f} MB down for a table of {x.nbytes / 1e6:.1f} MB, "
            f"{cost.host_share:.0%} of the CPU time on the host"
        )
        if options.lines:
            print(cost.lines(options.lines))
