"""Blocks poured into pages."""

from pipeline.synthetic.typeset import Block


class Flow:
    """Fills pages from the top."""

    def __init__(self, width: float, height: float, gap: float) -> None:
        self.width, self.height = width, height
        self.gap = gap
        """The usual space between two sections."""
        self.pages = [Block()]

    @property
    def room(self) -> float:
        return self.height - self.pages[-1].height

    def turn(self) -> None:
        if self.pages[-1].runs:
            self.pages.append(Block())

    def add(self, block: Block, gap: float = 0.0) -> None:
        if not block.height:
            return
        if block.height + gap > self.room:
            self.turn()
        page = self.pages[-1]
        page.put(block, 0, page.height + gap if page.height else 0)

    def add_at_foot(self, block: Block) -> None:
        if block.height + self.gap > self.room:
            self.turn()
        self.pages[-1].put(block, 0, self.height - block.height)
