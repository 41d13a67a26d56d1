"""The architectures that can be trained, and the one that a user's options choose."""

from pipeline.core.errors import TcpnError
from pipeline.models.folder import Model
from pipeline.models.manifest import ArchitectureName, Manifest
from pipeline.models.structext.presets import Preset, choose_encoders
from pipeline.storage.models import load_model
from pipeline.training.architecture import Architecture
from pipeline.training.structext.architecture import StructextArchitecture
from pipeline.training.tcpn.architecture import TcpnArchitecture

BUNDLED, NOTHING = "bundled", "nothing"
LEARNS_NO_PAIRS = "Only a StrucTexT learns pairs: add --architecture structext."
_CLASSES: dict[ArchitectureName, type[TcpnArchitecture | StructextArchitecture]] = {
    ArchitectureName.TCPN: TcpnArchitecture,
    ArchitectureName.STRUCTEXT: StructextArchitecture,
}


def architecture_class(manifest: Manifest) -> type[Architecture]:
    return _CLASSES[manifest.architecture]


def starting_from(base: Model | None) -> Architecture:
    """The base's own architecture. Without a base, a TCPN with random weights."""
    return _CLASSES[base.manifest.architecture](base) if base else TcpnArchitecture()


def choose_architecture(
    name: str | None,
    start_from: str,
    preset: str | None = None,
    text_encoder: str | None = None,
    image_encoder: str | None = None,
) -> Architecture:
    """The arguments are options of `tcpn train`. Without a name, it is that of the model to start from."""
    if name not in (None, *ArchitectureName) or preset not in (None, *Preset):
        raise TcpnError(f"The architectures are {', '.join(ArchitectureName)}, and the presets {', '.join(Preset)}.")
    if name == ArchitectureName.STRUCTEXT and start_from in (BUNDLED, NOTHING):
        return StructextArchitecture(choose_encoders(Preset(preset or Preset.SMALL), text_encoder, image_encoder))
    if preset or text_encoder or image_encoder:
        raise TcpnError(
            "A preset or encoder is for a new StrucTexT: give --architecture structext, and no --start-from."
        )
    base = None if start_from == NOTHING else load_model(None if start_from == BUNDLED else str(start_from))
    if base and name not in (None, base.manifest.architecture):
        raise TcpnError(f"{start_from} is a {base.manifest.architecture}, and a {name} cannot start from it.")
    return starting_from(base)
