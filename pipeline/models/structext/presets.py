"""The public encoders that a StrucTexT can start from."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Preset(StrEnum):
    SMALL = "small"
    MULTILINGUAL = "multilingual"
    PAPER = "paper"


@dataclass(frozen=True, slots=True)
class Encoders:
    text: str
    """A name on Hugging Face, or a folder."""
    image: str | None
    """None leaves the visual input out."""
    picture: int
    """The page image is scaled to a square with this side, in pixels."""


_PRESETS = {
    Preset.SMALL: Encoders("sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k", 384),
    Preset.MULTILINGUAL: Encoders(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "timm/resnet18.a1_in1k", 384
    ),
    Preset.PAPER: Encoders("google-bert/bert-base-multilingual-cased", "timm/resnet50.a1_in1k", 512),
}
NO_IMAGE = "none"


def choose_encoders(preset: Preset, text: str | None, image: str | None) -> Encoders:
    """The preset's, except those that are named."""
    usual = _PRESETS[preset]
    return replace(usual, text=text or usual.text, image=None if image == NO_IMAGE else image or usual.image)
