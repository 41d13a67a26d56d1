"""Corrects what OCR read by a transcription of the page, which may be in capitals and cut its lines elsewhere."""

from rapidfuzz.distance import Levenshtein

from pipeline.core.text import Line, Page

_MOST_EDITS = 2
_CHARACTERS_PER_EDIT = 4


def corrected(line: Line, page: Page, transcription: Page) -> str | None:
    """The line's true text, with the case and spaces that OCR gave it. None where the two differ too much to tell."""
    left, top, right, bottom = page.displayed(line.box)
    boxes = [(transcription.displayed(each.box), each.text) for each in transcription.lines]
    inside = sorted(
        (box[0], text)
        for box, text in boxes
        if left < (box[0] + box[2]) / 2 < right and top < (box[1] + box[3]) / 2 < bottom
    )
    truth = [character for _, text in inside for character in text if character != " "]
    places = [i for i, character in enumerate(line.text) if character != " "]
    edits = Levenshtein.editops([line.text[i].upper() for i in places], [character.upper() for character in truth])
    if not truth or len(edits) > min(_MOST_EDITS, len(truth) / _CHARACTERS_PER_EDIT):
        return None
    characters = list(line.text)
    for edit in reversed(list(edits)):
        at = places[edit.src_pos] if edit.src_pos < len(places) else len(line.text)
        new = "" if edit.tag == "delete" else truth[edit.dest_pos]
        is_small = any(map(str.islower, line.text[at - 1 : at + 1] if at and line.text[at - 1] != " " else ""))
        characters[at : at + (edit.tag != "insert")] = new.lower() if is_small else new
    return " ".join("".join(characters).split())
