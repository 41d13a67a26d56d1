"""A training that can be worked out by hand: an example is a gradient, and a step subtracts the batch's mean."""

import os
import time
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import torch
from safetensors.torch import load, save

from pipeline.models.manifest import Manifest


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(2))
        self.unused = torch.nn.Parameter(torch.zeros(2))

    def dump(self):
        return save(self.state_dict())


@dataclass
class Descent:
    network: Network

    def step(self, rate):
        self.network.weight.data -= self.network.weight.grad

    def tensors(self):
        return iter(())


@dataclass
class Toy:
    steps: int
    data: str = "a"
    """Stands for the hash of the examples."""
    pause: float = 0
    dies_once: Path | None = None
    """A worker makes this file and dies, late in the run."""
    rate = 1

    @property
    def manifest(self):
        return Manifest(fields=[], vocabulary=self.data, ocr_engine="")

    def network(self):
        return Network()

    def optimiser(self, network):
        return Descent(network)

    def batches(self, examples, workers):
        return repeat([each for each in examples for _ in range(workers)])

    def loss(self, network, share, random, done):
        time.sleep(self.pause)
        if self.dies_once and done > 0.7 and not self.dies_once.exists():
            self.dies_once.touch()
            os._exit(1)
        return (network.weight * torch.tensor(share)).sum() / len(share)


def weight(weights):
    return load(weights)["weight"].tolist()
