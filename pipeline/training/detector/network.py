"""The slim detector: a small feature pyramid that gives each 4 x 4 block of pixels as 16 channels."""

from torch import Tensor, nn
from torch.nn import functional

_BLOCK = 4


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class SlimDetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(_layer(1, 24, 2 * _BLOCK, _BLOCK), _layer(24, 24)),
                nn.Sequential(_layer(24, 48, stride=2), _layer(48, 48)),
                nn.Sequential(_layer(48, 64, stride=2), _layer(64, 64)),
                nn.Sequential(_layer(64, 64, stride=2), _layer(64, 64), _layer(64, 64)),
            ]
        )
        self.up = nn.ModuleList(
            [
                nn.Sequential(_layer(64, 64), _layer(64, 48, 1)),
                nn.Sequential(_layer(48, 48), _layer(48, 24, 1)),
                nn.Sequential(_layer(24, 24), nn.Conv2d(24, _BLOCK**2, 1)),
            ]
        )

    def forward(self, images: Tensor) -> Tensor:
        """N x 1 x H x W, from -1 to 1 and with sides in multiples of 32, to each pixel's log odds of being text."""
        levels = []
        for stage in self.down:
            levels.append(images := stage(images))
        features = levels.pop()
        for stage in self.up:
            features = stage(levels.pop() + functional.interpolate(features, scale_factor=2))
        return functional.pixel_shuffle(features, _BLOCK)
