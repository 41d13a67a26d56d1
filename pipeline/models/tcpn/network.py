"""The encoder and decoder of one model, and their weights."""

from collections.abc import Collection

from safetensors.torch import load, save
from torch import nn
from torch.nn import functional

from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.decoder import Decoder
from pipeline.models.tcpn.encoder import Encoder


class Network(nn.Module):
    def __init__(self, manifest: Manifest, without: Collection[str] = ()) -> None:
        super().__init__()
        characters = len(Vocabulary(manifest.vocabulary))
        self.encoder = Encoder(characters, manifest.schema_fields, len(manifest.choices), without)
        self.decoder = Decoder(characters, len(manifest.fields))

    def dump(self) -> bytes:
        """Safetensors in half precision, which is enough to train on from and halves the file."""
        return save({name: weight.detach().cpu().half().contiguous() for name, weight in self.state_dict().items()})

    def restore(self, weights: bytes) -> "Network":
        self.load_state_dict(load(weights))
        return self

    def restore_format_1(self, weights: bytes) -> "Network":
        """What that format lacks adds nothing until it is trained, so the scores stay as they were."""
        old, mix = load(weights), self.encoder.mix.weight
        old["encoder.mix.weight"] = functional.pad(
            old["encoder.mix.weight"], (0, mix.shape[1] - old["encoder.mix.weight"].shape[1])
        )
        self.load_state_dict(self.state_dict() | old)
        return self
