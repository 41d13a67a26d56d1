"""Rebuilds the slim recogniser: `python -m pipeline.training.recogniser FONTS SCAN... --out pipeline/ocr/slim.onnx`."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from pipeline.core.progress import stage_bars
from pipeline.training.recogniser.batches import batches
from pipeline.training.recogniser.distillation import distil
from pipeline.training.recogniser.examples import rendered_lessons, scanned_lessons
from pipeline.training.recogniser.network import SlimNetwork

_SCANNED_SHARE = 0.45
_TAUGHT_ONE_IN = 26


def main(
    fonts: Annotated[Path, typer.Argument(help="A folder of text fonts, some of which cover other scripts.")],
    scans: Annotated[list[Path], typer.Argument(help="Images of real pages. They need no labels.")],
    out: Annotated[Path, typer.Option(help="The ONNX file.")],
    lines: Annotated[int, typer.Option(help="To render.")] = 130_000,
    steps: int = 18_000,
) -> None:
    with stage_bars() as progress:
        progress("Reading the scans", 0, 1)
        scanned = scanned_lessons(scans)
        progress("Rendering", 0, 1)
        rendered = rendered_lessons(sorted(fonts.iterdir()), lines, lines // _TAUGHT_ONE_IN, seed=0)
        torch.manual_seed(0)
        network = SlimNetwork()
        lessons = batches([scanned, rendered], [_SCANNED_SHARE, 1 - _SCANNED_SHARE], seed=0)
        for step, _ in enumerate(distil(network, lessons, steps), 1):
            progress("Training", step, steps)
    network.export(out)


if __name__ == "__main__":
    typer.run(main)
