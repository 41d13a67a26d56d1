"""A document's text with positions: what readers produce and models consume."""

from dataclasses import dataclass

from pipeline.core.e_invoice import EInvoice

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1, with y running down."""

Affine = tuple[float, float, float, float, float, float]
"""a, b, c, d, e, f of x' = a x + b y + c and y' = d x + e y + f."""

LinePlaces = dict[int, list[int]]
"""Lines' indices by their page's."""

SLIM = "slim"
XML, MAIL = "xml", "mail"
"""The origins of text that came without pages, and that tcpn has laid out itself."""


@dataclass(frozen=True, slots=True)
class Line:
    """A run of text on one baseline. Its coordinates are in its page's upright frame."""

    text: str
    box: Box
    edges: tuple[float, ...]
    """The x of each character's left side, then of the last one's right side. Never decreasing."""
    confidences: tuple[float, ...]
    """One per character, from 0 to 1."""
    origin: str
    """`given`, `pdf`, `xml`, `mail`, or the recogniser's name: `slim`, the accurate one's, or both joined by a plus."""

    @property
    def is_slim(self) -> bool:
        """Whether only the slim recogniser has read it."""
        return self.origin == SLIM

    @classmethod
    def evenly_spaced(cls, text: str, box: Box, origin: str) -> "Line":
        """A line of certain text whose characters' own positions are not known."""
        step = (box[2] - box[0]) / max(len(text), 1)
        edges = tuple(box[0] + step * i for i in range(len(text) + 1))
        return cls(text, box, edges, (1.0,) * len(text), origin)


@dataclass(frozen=True, slots=True)
class Picture:
    jpeg: bytes
    """A small grey square."""
    box: Box
    """What it shows, in the page's upright frame."""


@dataclass(frozen=True, slots=True)
class Code:
    """A QR code that asks for a payment."""

    text: str
    box: Box
    """From 0 to 1 on the page as displayed."""


@dataclass(frozen=True, slots=True)
class Page:
    """A page in its upright frame: turned and deskewed so that lines run left to right, with square units."""

    width: float
    height: float
    lines: tuple[Line, ...]
    to_display: Affine | None = None
    """From the upright frame to 0..1 on the page as a viewer shows it. None when the two differ only in scale."""
    picture: Picture | None = None
    """Drawn only for a model that sees the page."""
    codes: tuple[Code, ...] = ()

    @property
    def is_typeset(self) -> bool:
        """Whether tcpn has laid it out, so that its file holds no picture of it."""
        return bool(self.lines) and self.lines[0].origin in (XML, MAIL)

    @property
    def display_transform(self) -> Affine:
        return self.to_display or (1 / self.width, 0, 0, 0, 1 / self.height, 0)

    @property
    def text_bounds(self) -> Box:
        """Around all of its lines, of which there must be one, with a margin."""
        lefts, tops, rights, bottoms = zip(*(line.box for line in self.lines), strict=True)
        margin = 0.02 * min(max(rights) - min(lefts), max(bottoms) - min(tops)) + 1
        return min(lefts) - margin, min(tops) - margin, max(rights) + margin, max(bottoms) + margin

    def displayed(self, box: Box) -> Box:
        """The bounds of an upright box, from 0 to 1 on the page as displayed."""
        a, b, c, d, e, f = self.display_transform
        corners = [(x, y) for x in (box[0], box[2]) for y in (box[1], box[3])]
        xs = [min(max(a * x + b * y + c, 0.0), 1.0) for x, y in corners]
        ys = [min(max(d * x + e * y + f, 0.0), 1.0) for x, y in corners]
        return min(xs), min(ys), max(xs), max(ys)


@dataclass(frozen=True, slots=True)
class DocumentText:
    """Every page of a file, blank ones included, in order."""

    pages: tuple[Page, ...]
    e_invoice: EInvoice | None = None
    """What the file's XML states. No model sees it."""

    def part(self, first: int, last: int) -> "DocumentText":
        """These pages, counted from 1. The XML speaks only of the whole file."""
        return self if (first, last) == (1, len(self.pages)) else DocumentText(self.pages[first - 1 : last])

    @property
    def lacks_pictures(self) -> bool:
        return any(page.lines for page in self.pages) and not any(page.picture for page in self.pages)
