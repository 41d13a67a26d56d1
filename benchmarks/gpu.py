"""The networks' speed on a GPU, in PyTorch, with their inputs already there. Triton and TensorRT take no part."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import typer

from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.sizes import bucket_for
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.file_names import WEIGHTS
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.graphs import Advance, Begin, DecoderGraph, EncoderGraph
from pipeline.models.tcpn.inputs import TAG_OUTPUTS, encode, pad
from pipeline.models.tcpn.network import Network
from pipeline.ocr.ribbon import HEIGHT
from pipeline.synthetic.generate import generate
from pipeline.training.recogniser.network import SlimNetwork

BATCHES = (1, 4, 16, 128)
"""Triton forms batches of up to 16."""
COPIED = ("vendor_name", "vendor_address")
LINE = 16 * HEIGHT
"""Pixels, for about 30 characters."""


@torch.no_grad()
def main(model: Path = Path("pipeline/models/bundled"), documents: int = 200) -> None:
    manifest = Manifest.model_validate_json((model / "manifest.json").read_bytes())
    network = Network(manifest).restore((model / WEIGHTS).read_bytes()).cuda().eval()
    encoder, decoder = EncoderGraph(network.encoder), DecoderGraph(Begin(network.decoder), Advance(network.decoder))
    copied = torch.tensor([[i for i, entry in enumerate(manifest.fields) if entry.name in COPIED]], device="cuda")
    by_bucket = defaultdict(list)
    for seed in range(documents):
        for tile in encode(build_lattices(generate(seed).text), Vocabulary(manifest.vocabulary)):
            by_bucket[bucket_for(tile.size)].append(tile)
    print(torch.cuda.get_device_name(), "; a second, at batches of", BATCHES)
    for bucket, tiles in sorted(by_bucket.items()):
        encoded, decoded = [], []
        for size in BATCHES:
            batch = {name: torch.from_numpy(array).cuda() for name, array in pad((tiles * size)[:size], bucket).items()}
            with torch.autocast("cuda", torch.float16):
                run = partial(encoder, **batch, copy_fields=copied.expand(size, -1))
                encoded.append(round(size / seconds(run)))
                windows = run()[len(TAG_OUTPUTS) :]
            decoded.append(round(size / seconds(partial(decoder, *windows))))
        print(f"{len(tiles)} pages of {bucket.rows} x {bucket.columns}: encoder {encoded}, decoder {decoded}")
    slim = SlimNetwork().cuda().half().eval()  # Its speed does not depend on its weights.
    lines = [torch.zeros(size, 1, HEIGHT, LINE, device="cuda", dtype=torch.float16) for size in BATCHES]
    print("Slim recogniser, lines:", [round(len(each) / seconds(partial(slim, each))) for each in lines])


def seconds(run: Callable[[], object]) -> float:
    """The median of five runs, after two to warm up."""
    times = []
    for _ in range(7):
        started = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return sorted(times[2:])[2]


if __name__ == "__main__":
    typer.run(main)
