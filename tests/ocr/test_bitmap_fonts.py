"""Type 3 fonts of bitmaps, as printers' software embeds them: in units of their own, and with no Unicode map."""

import string

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.documents import RECEIPT, cells, raw_pdf, stream, texts

CHARACTERS = sorted(set("".join(cells())))


def bitmap_receipt(codes, unit):
    """`codes` has the character that stands for each one drawn. An em is `unit` times 40 pixels."""
    font, glyphs, widths = ImageFont.load_default(40), [], dict.fromkeys(range(256), 0)
    for character in CHARACTERS:
        left, top, right, bottom = font.getbbox(character, anchor="ls")
        image = Image.new("1", (max(right - left, 1), max(bottom - top, 1)), 1)
        ImageDraw.Draw(image).text((-left, -top), character, 0, font, "ls")
        widths[ord(codes[character])] = width = font.getlength(character)
        box = f"{width} 0 {left} {-bottom} {right} {-top} d1 {image.width} 0 0 {image.height} {left} {-bottom} cm"
        mask = f"BI /IM true /W {image.width} /H {image.height} /F /AHx ID {image.tobytes().hex()}> EI"
        glyphs.append(stream(f"{box} {mask}"))
    names = " ".join(f"{ord(codes[character])} /g{i}" for i, character in enumerate(CHARACTERS))
    drawings = " ".join(f"/g{i} {5 + i} 0 R" for i in range(len(CHARACTERS)))
    entries = (
        f"/Type /Font /Subtype /Type3 /FontBBox [0 -10 40 40] /FontMatrix [{unit} 0 0 {unit} 0 0] "
        f"/CharProcs << {drawings} >> /Encoding << /Differences [{names}] >> "
        f"/FirstChar 0 /LastChar 255 /Widths [{' '.join(map(str, widths.values()))}]"
    )
    content = " ".join(
        f"BT /T {0.3 / unit} Tf {x} {170 - 24 * y} Td <{''.join(map(codes.get, cell)).encode().hex()}> Tj ET"
        for y, row in enumerate(RECEIPT)
        for x, cell in zip((20, 200), row, strict=False)
    )
    return raw_pdf(content, *glyphs, resources=f"/Font << /T << {entries} >> >>")


@pytest.mark.parametrize("unit", [1, 0.025, 0.01])
@pytest.mark.parametrize(
    "alphabet", [string.punctuation + string.digits, string.ascii_letters], ids=["signs", "letters"]
)
def test_an_encoding_of_its_own_is_read_by_ocr(reader, alphabet, unit):
    data = bitmap_receipt(dict(zip(CHARACTERS, alphabet, strict=False)), unit)
    assert texts(reader.read(data).pages[0]) == cells()


@pytest.mark.parametrize("unit", [1, 0.025, 0.01])
def test_the_usual_encoding_is_kept(reader, unit):
    (page,) = reader.read(bitmap_receipt({character: character for character in CHARACTERS}, unit)).pages
    assert texts(page) == cells()
    assert {line.origin for line in page.lines} == {"pdf"}
