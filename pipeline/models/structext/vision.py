"""The visual part: a frozen ResNet reads the page, and each segment pools from every level of its pyramid."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

VISION = "vision.layers."
_ROWS, _COLUMNS = 2, 6
"""Points at which RoIAlign samples a segment."""
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def fold(resnet: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A ResNet with timm's or torchvision's names, as bare convolutions that take a grey image from 0 to 255."""
    folded: dict[str, Tensor] = {}
    for name, weight in resnet.items():
        if weight.ndim == 4:
            layer = name.removesuffix(".weight")
            norm = layer.replace("conv", "bn").replace("downsample.0", "downsample.1")
            gain = resnet[f"{norm}.weight"] / (resnet[f"{norm}.running_var"] + 1e-5).sqrt()
            weight, bias = weight * gain[:, None, None, None], resnet[f"{norm}.bias"]
            bias = bias - gain * resnet[f"{norm}.running_mean"]
            if layer == "conv1":
                weight = weight / torch.tensor(_SPREAD)[:, None, None]
                bias = bias - (weight * torch.tensor(_MEAN)[:, None, None]).sum(dim=(1, 2, 3))
                weight = weight.sum(dim=1, keepdim=True)
            key = layer.replace(".", "_")
            folded |= {f"{key}.weight": weight, f"{key}.bias": bias}
    return folded


class Vision(nn.Module):
    """Its layers follow from the weights, so it is a ResNet-18 or a ResNet-50 alike.

    Being frozen, it runs once per page in training. The pyramid's lateral layers are linear, so they come after the
    pooling, in the transformer's projection, where they are trained.
    """

    def __init__(self, folded: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()
        for name in sorted(key.removesuffix(".weight") for key in folded if key.endswith(".weight")):
            outputs, inputs, kernel, _ = folded[f"{name}.weight"].shape
            block = name.partition("_conv")[0]
            widest = "conv2" if f"{block}_conv3.weight" in folded else "conv1"
            opens_stage = "_0_" in name and not name.startswith("layer1") and name.endswith((widest, "downsample_0"))
            stride = 2 if name == "conv1" or opens_stage else 1
            self.layers[name] = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
        self.layers.load_state_dict(folded)
        self.requires_grad_(False)
        blocks = {name.partition("_conv")[0] for name in self.layers if "_conv" in name}
        self._stages = [sorted(b for b in blocks if b.startswith(f"layer{stage}")) for stage in range(1, 5)]
        self.depth = sum(folded[f"{self._inner(stage[-1])[-1]}.bias"].shape[0] for stage in self._stages)

    @classmethod
    def of(cls, weights: Mapping[str, Tensor]) -> "Vision":
        """From a whole model's weights."""
        return cls({name.removeprefix(VISION): each for name, each in weights.items() if name.startswith(VISION)})

    def levels(self, pictures: Tensor) -> list[Tensor]:
        """The feature map of each stage, for (B, side, side) grey levels."""
        x = functional.max_pool2d(self.layers["conv1"](pictures[:, None] / 255).relu(), 3, 2, 1)
        levels = []
        for stage in self._stages:
            for block in stage:
                shortcut = f"{block}_downsample_0"
                *first, last = (self.layers[name] for name in self._inner(block))
                y = x
                for layer in first:
                    y = layer(y).relu()
                x = (last(y) + (self.layers[shortcut](x) if shortcut in self.layers else x)).relu()
            levels.append(x)
        return levels

    def _inner(self, block: str) -> list[str]:
        return [name for name in self.layers if name.startswith(f"{block}_conv")]


def pool(levels: list[Tensor], boxes: Tensor) -> Tensor:
    """RoIAlign: (B, S, 4) boxes from 0 to 1 to (B, S, depth), with each level scaled to one spread."""
    across, down = ((torch.arange(count, device=boxes.device) + 0.5) / count for count in (_COLUMNS, _ROWS))
    points = torch.stack([across.repeat(_ROWS), down.repeat_interleave(_COLUMNS)], dim=1)
    grid = 2 * (boxes[:, :, None, :2] + points * (boxes[:, :, None, 2:] - boxes[:, :, None, :2])) - 1
    pooled = [functional.grid_sample(level.float(), grid, align_corners=False).mean(dim=3) for level in levels]
    return torch.cat([each / (each.square().mean(dim=1, keepdim=True) + 1e-4).sqrt() for each in pooled], 1).transpose(
        1, 2
    )
