"""The light ResNet and U-Net that read the grid.

Tensors are (B, H, W, C). Everything outside a page's own extent is held at zero, and nothing is normalised across
the batch, so a result depends neither on the padding nor on what shares the batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (64, 96, 128)
STEM_STRIDE = 4
"""Characters are narrow and their rows far apart, so the stem reduces the width alone."""


class Convolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Residual(nn.Module):
    def __init__(self, width: int, kernel: tuple[int, int] = (3, 3)) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first = Convolution(width, width, kernel, padding=(kernel[0] // 2, kernel[1] // 2))
        self.second = Convolution(width, width, kernel, padding=(kernel[0] // 2, kernel[1] // 2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        y: Tensor = self.second(functional.relu(self.first(self.norm(x) * mask)) * mask)
        return x + y


class RowsAndColumns(nn.Module):
    """Tells each cell what its whole row and column hold: a caption or a table's heading may be far away."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.signs = nn.Linear(width, width)
        self.row = nn.Linear(width, width)
        self.column = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        signs = functional.relu(self.signs(self.norm(x))) * mask
        y: Tensor = self.row(signs.amax(dim=2, keepdim=True)) + self.column(signs.amax(dim=1, keepdim=True))
        return x + y


class Attention(nn.Module):
    """Self-attention over the coarsest grid, so that every part of the page informs every other."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads, self.depth = heads, width // heads
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        projected = self.project(self.norm(x)).reshape(x.shape[0], -1, 3 * self.heads, self.depth).transpose(1, 2)
        queries, keys, values = projected.split(self.heads, dim=1)
        scores = queries @ keys.transpose(2, 3) * self.depth**-0.5 + (mask.reshape(x.shape[0], 1, 1, -1) - 1) * 1e4
        y: Tensor = self.merge((scores.softmax(dim=-1) @ values).transpose(1, 2).reshape(x.shape))
        return x + y


class Stage(nn.ModuleList):
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer in self:
            x = layer(x, mask)
        return x * mask


class UNet(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.stem = Convolution(channels, fine, (1, 2 * STEM_STRIDE), (1, STEM_STRIDE), (0, STEM_STRIDE // 2))
        self.down = nn.ModuleList(
            [
                Stage([Residual(fine), RowsAndColumns(fine)]),
                Stage([Residual(middle)]),
                Stage([Attention(coarse), Residual(coarse), Attention(coarse)]),
            ]
        )
        self.reduce = nn.ModuleList([Convolution(fine, middle, 2, 2), Convolution(middle, coarse, 2, 2)])
        self.expand = nn.ModuleList([nn.Linear(middle, fine), nn.Linear(coarse, middle)])
        self.up = nn.ModuleList([Stage([RowsAndColumns(fine), Residual(fine)]), Stage([Residual(middle)])])

    def forward(self, grid: Tensor, mask: Tensor) -> Tensor:
        """(B, H, W, channels) and its (B, H, W, 1) mask to (B, H, W / STEM_STRIDE, WIDTHS[0])."""
        x = self.stem(grid)
        masks = [mask[:, ::step, :: STEM_STRIDE * step].to(x.dtype) for step in (1, 2, 4)]
        levels = [self.down[0](x, masks[0])]
        for level in (1, 2):
            levels.append(self.down[level](self.reduce[level - 1](levels[-1]), masks[level]))
        y: Tensor = levels[2]
        for level in (1, 0):
            y = self.up[level](levels[level] + _double(self.expand[level](y)), masks[level])
        return y


def _double(x: Tensor) -> Tensor:
    wide = torch.stack([x, x], dim=3).flatten(2, 3)
    return torch.stack([wide, wide], dim=2).flatten(1, 2)
