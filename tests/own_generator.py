"""A generator such as a user would write."""

import torch
from torch import nn


class Independent(nn.Module):
    def __init__(self, p):
        super().__init__()
        self.centre, self.spread = nn.Parameter(torch.zeros(p)), nn.Parameter(torch.ones(p))

    def forward(self, count):
        return self.centre + self.spread * torch.randn(count, len(self.centre))
