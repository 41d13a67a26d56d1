"""Rebuilds the slim detector: `python -m pipeline.training.detector FONTS SCAN... --out FILE`."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import torch
import typer

from pipeline.training.detector.batches import batches
from pipeline.training.detector.distillation import distil
from pipeline.training.detector.examples import drawn_pages, scanned_pages, taught
from pipeline.training.detector.network import SlimDetectorNetwork
from pipeline.training.slim_networks import export_int8, train

_CALIBRATION_BATCHES = 16


def main(
    fonts: Annotated[Path, typer.Argument(help="A folder of text fonts, some of which cover other scripts.")],
    scans: Annotated[list[Path], typer.Argument(help="Images or PDFs of real pages. They need no labels.")],
    out: Annotated[Path, typer.Option(help="The ONNX file.")],
    weights: Annotated[Path, typer.Option(help="To start from and save to.")] = Path("detector.safetensors"),
    pages: Annotated[int, typer.Option(help="To draw.")] = 200,
    steps: int = 16_000,
) -> None:
    examples = taught(chain(scanned_pages(scans), islice(drawn_pages(sorted(fonts.iterdir()), seed=0), pages)))
    torch.manual_seed(0)
    network, stream = SlimDetectorNetwork(), batches(examples, seed=0)
    train(network, distil(network, stream, steps), steps, weights)
    samples = (images for images, _ in islice(stream, _CALIBRATION_BATCHES))
    export_int8(torch.nn.Sequential(network, torch.nn.Sigmoid()), samples, out)


if __name__ == "__main__":
    typer.run(main)
