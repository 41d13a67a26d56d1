"""Rebuilds the slim recogniser: `python -m pipeline.training.recogniser FONTS SCAN... --out pipeline/ocr/slim.onnx`."""

from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Annotated

import torch
import typer

from pipeline.documents.formats import is_pdf
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.texts import Texts, open_texts
from pipeline.training.recogniser.batches import batches
from pipeline.training.recogniser.blanks import BlankFinder
from pipeline.training.recogniser.distillation import distil
from pipeline.training.recogniser.examples import Example, rendered_examples, scanned_examples
from pipeline.training.recogniser.network import SlimNetwork
from pipeline.training.slim_networks import export_int8, train

_SHARES = 0.43, 0.545, 0.025
"""Of scanned, rendered and blank lines."""
_CALIBRATION_BATCHES = 8


def main(
    fonts: Annotated[Path, typer.Argument(help="A folder of text fonts, some of which cover other scripts.")],
    scans: Annotated[list[Path], typer.Argument(help="Images or PDFs of real pages. They need no labels.")],
    out: Annotated[Path, typer.Option(help="The ONNX file.")],
    text: Annotated[str | None, typer.Option(help="A DEST that holds the scans' text, which spares the OCR.")] = None,
    transcriptions: Annotated[str | None, typer.Option(help="A text.jsonl that corrects what OCR read.")] = None,
    weights: Annotated[Path, typer.Option(help="To start from and save to.")] = Path("recogniser.safetensors"),
    lines: Annotated[int, typer.Option(help="To render.")] = 130_000,
    steps: int = 30_000,
) -> None:
    scanned = _scanned(scans, *(open_texts(each) if each else None for each in (text, transcriptions)))
    rendered = rendered_examples(sorted(fonts.iterdir()), lines, seed=0)
    find_blanks = BlankFinder()
    blanks = [each for file in scans if not is_pdf(data := file.read_bytes()) for each in find_blanks(data)]
    torch.manual_seed(0)
    network, stream = SlimNetwork(), batches([scanned, rendered, blanks], _SHARES, seed=0)
    train(network, distil(network, stream, steps), steps, weights)
    samples = (batch.ribbons for batch in islice(stream, _CALIBRATION_BATCHES))
    export_int8(torch.nn.Sequential(network, torch.nn.Softmax(-1)), samples, out)


def _scanned(scans: list[Path], texts: Texts | None, transcriptions: Texts | None) -> list[Example]:
    reader, examples = StoredReader(), []
    for file in scans:
        data = file.read_bytes()
        key = file.name, sha256(data).hexdigest()
        text = (texts and texts.find(*key)) or reader.read(data)
        transcription = transcriptions and transcriptions.find(*key)
        examples += scanned_examples(data, text.decode(), transcription.decode() if transcription else None)
    return examples


if __name__ == "__main__":
    typer.run(main)
