"""The slim recogniser: convolutions only, so that it reads a ribbon of any length in windows."""

from torch import Tensor, nn

from pipeline.ocr.ribbon import ALPHABET

_WIDTH = 192


def _layer(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int], reach: int = 1) -> nn.Module:
    padding = (kernel[0] - 1) // 2 if kernel[0] % 2 else 0, kernel[1] // 2 * reach
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, reach), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class SlimNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            _layer(1, 16, (5, 5), (2, 2)),
            _layer(16, 64, (3, 5), (2, 3)),
            _layer(64, 64, (3, 3), (1, 1)),
            _layer(64, 96, (3, 3), (2, 1)),
            _layer(96, _WIDTH, (4, 1), (1, 1)),
        )
        self.context = nn.ModuleList(_layer(_WIDTH, _WIDTH, (1, 3), (1, 1), reach) for reach in (1, 2, 4, 1))
        self.classes = nn.Conv2d(_WIDTH, len(ALPHABET), 1)

    def forward(self, ribbons: Tensor) -> Tensor:
        """N x 1 x HEIGHT x W, from -1 to 1, to N x frames x classes logits."""
        features = self.strokes(ribbons)
        for layer in self.context:
            features = features + layer(features)
        logits: Tensor = self.classes(features)
        return logits[:, :, 0].transpose(1, 2)
