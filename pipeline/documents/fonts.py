"""Whether a font's characters are the ones that it draws, judged by their shapes."""

import string
import unicodedata
from typing import NamedTuple

GARBLED_CATEGORIES = {"Cc", "Co", "Cn", "Cs"}
_GARBLED_SHARE = 0.3
_MISSHAPEN_SHARE = 0.15
_FEWEST_FAULTS = 3
"""Of a font's distinct characters. Fewer are bullets and ticks."""


class Shape(NamedTuple):
    """A character's ink, in ems: how far it rises above the baseline, how far it sinks below, and its width."""

    rise: float
    sink: float
    width: float


def is_sound(font: dict[str, Shape]) -> bool | None:
    """Whether a font's characters are real ones, with the outlines that they should have. None if shapes cannot tell.

    An encoding that is shifted or scrambled gives an `e` a tail and a full stop the height of a capital. That shows
    in any language written in Latin letters, with no dictionary and no OCR.
    """
    garbled = sum(map(_is_garbled, font))
    if garbled >= max(_FEWEST_FAULTS, _GARBLED_SHARE * len(font)):
        return False
    if not 0.4 < max(shape.rise for shape in font.values()) < 1.2:  # Bitmap fonts have ems of their own.
        return None
    if any(shape.rise + shape.sink < 0.005 for character, shape in font.items() if "!" <= character <= "~"):
        return False  # No ink: the space has taken another character's code.
    misshapen = sum(_is_misshapen(character, shape) for character, shape in font.items())
    if garbled + misshapen >= max(_FEWEST_FAULTS, _MISSHAPEN_SHARE * len(font)):
        return False
    signs = sum(not character.isalnum() for character in font)  # Most signs have no known shape.
    return None if signs > max(_FEWEST_FAULTS, len(font) / 2) else True


def _is_garbled(character: str) -> bool:
    return character == "\ufffd" or unicodedata.category(character) in GARBLED_CATEGORIES


def _is_misshapen(character: str, shape: Shape) -> bool:
    if character in "-=+:;":
        return shape.rise > 0.7
    if character in "Iilft/":
        return shape.rise < 0.5 or shape.width > 0.62
    if character in ".,":
        return shape.rise > 0.35
    if character in "gpqy":
        return shape.sink < 0.08
    if character in "acemnorsuvwxz":
        return not 0.3 < shape.rise < 0.63 or shape.sink > 0.08 or shape.width < 0.17
    if character in "ABCDEFGHKLMNOPRSTUVWXYZbdhk":
        return shape.rise < 0.555 or shape.sink > 0.08 or shape.width < 0.23
    if character in string.digits:
        return shape.rise < 0.35 or (shape.width < 0.23 and character != "1")
    return character in "()[]{}" and shape.width > 0.42
