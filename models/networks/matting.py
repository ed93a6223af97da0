"""The matting network: an EfficientNetV2 encoder, a reweighted decoder and a confidence branch."""

from __future__ import annotations

from typing import NamedTuple, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.resize import Resize

BACKBONE = "tf_efficientnetv2_s.in21k_ft_in1k"
# The backbone's last stage has 15 blocks of a million weights each; all of them would not fit the wheel.
LAST_STAGE_BLOCKS = 8
# Telling what the subject is takes depth, not pixels: the encoder sees the photo at 5/8 scale,
# and only the last, narrow decoder step sees all of it.
ENCODER_SCALE = 5 / 8
ENCODER_WIDTHS = (256, 160, 64, 48, 24)
DECODER_WIDTHS = (128, 96, 64, 32, 16, 16)
DETAIL_WIDTH = 16


class Prediction(NamedTuple):
    """Logits. `matte` is B×1×H×W, `subject` is B×1×1×1, and `drafts` are coarser mattes for training."""

    matte: Tensor
    subject: Tensor
    drafts: tuple[Tensor, Tensor]


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False), nn.BatchNorm2d(outputs)
    )


def pool(features: Tensor) -> Tensor:
    return features.mean((2, 3), keepdim=True)


class Encoder(nn.Module):
    """B×3×H×W in -1..1 to five feature maps, coarsest (stride 32) first."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        # Static padding: the default pads by input shape, which exports badly.
        backbone = timm.create_model(BACKBONE, pretrained=pretrained, pad_type="", drop_path_rate=0.15)
        stages = [list(stage.children()) for stage in backbone.get_submodule("blocks").children()]
        self.stages = nn.ModuleList(
            [
                nn.Sequential(backbone.get_submodule("conv_stem"), backbone.get_submodule("bn1"), *stages[0]),
                nn.Sequential(*stages[1]),
                nn.Sequential(*stages[2]),
                nn.Sequential(*stages[3], *stages[4]),
                nn.Sequential(*stages[5][:LAST_STAGE_BLOCKS]),
            ]
        )

    def early_stages(self) -> nn.ModuleList:
        """They hold half the arithmetic and little that is particular to this task, so short runs freeze them."""
        return self.stages[:3]

    def train(self, mode: bool = True) -> Self:
        """Keep the pretrained batch-norm statistics: our batches are too small to estimate better ones."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, features: Tensor, stages: int = 5) -> list[Tensor]:
        scales = []
        for stage in list(self.stages)[:stages]:
            features = stage(features)
            scales.append(features)
        return scales[::-1]


class Context(nn.Module):
    """Widens the terminal feature's view to the whole photo."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = conv_norm(inputs, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                conv_norm(width, width, 7, groups=width),
                nn.Conv2d(width, 2 * width, 1),
                nn.ReLU(),
                conv_norm(2 * width, width, 1),
            )
            for _ in range(2)
        )

    def forward(self, terminal: Tensor) -> Tensor:
        features: Tensor = self.project(terminal)
        for block in self.blocks:
            features = features + block(features)
        return features


class DecoderStep(nn.Module):
    """Enlarges the decoded features, adds a finer scale, and reweights each channel of the result."""

    def __init__(self, inputs: int, skip: int, width: int, factor: float) -> None:
        super().__init__()
        self.narrow = conv_norm(inputs, width, 1) if inputs != width else nn.Identity()
        self.enlarge = Resize(factor)
        self.lateral = conv_norm(skip, width, 1)
        self.fuse = conv_norm(width, width, 3)

    def forward(self, decoded: Tensor, skip: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        merged = functional.relu(self.enlarge(self.narrow(decoded)) + self.lateral(skip))
        return functional.relu(self.fuse(merged) * scale + shift)


class Residual(nn.Module):
    """Two convolutions beside a shortcut. It starts as no change to features that have been through a ReLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.change = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), *conv_norm(width, width, 3))
        for parameter in self.change[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.change(self.spread(features)))


class Reweighting(nn.Module):
    """Predicts a scale and a shift for every decoded channel from the pooled terminal feature."""

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.summarise = nn.Sequential(nn.Conv2d(inputs, 128, 1), nn.ReLU())
        self.scales = nn.ModuleList(nn.Conv2d(128, width, 1) for width in widths)
        self.shifts = nn.ModuleList(nn.Conv2d(128, width, 1) for width in widths)
        for parameter in (*self.scales.parameters(), *self.shifts.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, pooled: Tensor) -> list[tuple[Tensor, Tensor]]:
        summary = self.summarise(pooled)
        pairs = zip(self.scales, self.shifts, strict=True)
        return [(2 * torch.sigmoid(scale(summary)), shift(summary)) for scale, shift in pairs]


class Confidence(nn.Module):
    """Is there a subject? Reads the terminal feature and a draft matte."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.evidence = nn.Sequential(nn.Conv2d(inputs, 128, 1), nn.ReLU())
        self.decide = nn.Sequential(nn.Conv2d(128 + 2, 64, 1), nn.ReLU(), nn.Conv2d(64, 1, 1))
        # What lies under the matte, since a small subject hardly moves the whole photo's mean. It starts at nothing.
        self.subject = nn.Conv2d(128, 128, 1, bias=False)
        nn.init.zeros_(self.subject.weight)

    def rescale(self, slope: float, offset: float) -> None:
        """Fold a calibration of the logit into the last layer."""
        weight, bias = self.decide[-1].parameters()
        weight.data *= slope
        bias.data = slope * bias.data + offset

    def forward(self, terminal: Tensor, draft: Tensor) -> Tensor:
        alpha = torch.sigmoid(draft.detach())
        area = pool(alpha)
        doubt = pool(4 * alpha * (1 - alpha)) / (area + 0.01)
        evidence = self.evidence(terminal)
        under = pool(evidence * functional.avg_pool2d(alpha, 2)) / (area + 0.002)
        logit: Tensor = self.decide(torch.cat([pool(evidence) + self.subject(under), area, doubt], dim=1))
        return logit


class LiftNetwork(nn.Module):
    """B×3×H×W sRGB in 0..255 to a matte of the same size. H and W are 512, or less while training."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        terminal, *skips = ENCODER_WIDTHS
        self.shrink = Resize(ENCODER_SCALE)
        self.encoder = Encoder(pretrained)
        self.detail = nn.Sequential(conv_norm(3, DETAIL_WIDTH, 4, stride=2), nn.ReLU())
        self.terminal_norm = nn.BatchNorm2d(terminal)
        self.context = Context(terminal, DECODER_WIDTHS[0])
        self.reweighting = Reweighting(terminal, DECODER_WIDTHS[1:])
        factors = (2, 2, 2, 2, 1 / ENCODER_SCALE)
        layout = zip(DECODER_WIDTHS[:-1], (*skips, DETAIL_WIDTH), DECODER_WIDTHS[1:], factors, strict=True)
        self.steps = nn.ModuleList(DecoderStep(*step) for step in layout)
        self.coarse_draft = nn.Conv2d(DECODER_WIDTHS[1], 1, 1)
        self.fine_draft = nn.Conv2d(DECODER_WIDTHS[3], 1, 1)
        self.matte = nn.Sequential(nn.Conv2d(DECODER_WIDTHS[-1], 4, 3, padding=1), nn.PixelShuffle(2))
        self.confidence = Confidence(terminal)
        self._start_without_a_checkerboard()

    def _start_without_a_checkerboard(self) -> None:
        """Give the four sub-pixels the same weights (Aitken et al. 2017)."""
        with torch.no_grad():
            for parameter in self.matte.parameters():
                parameter[1:] = parameter[:1]

    def forward(self, image: Tensor) -> Prediction:
        return self.with_features(image)[0]

    def with_features(self, image: Tensor) -> tuple[Prediction, list[Tensor]]:
        """Also the encoder's four coarsest maps, which is all that the touch network sees of the photo."""
        image = self.normalise(image)
        scales = self.encode(image)
        return self.decode(image, scales), scales[:4]

    def normalise(self, image: Tensor) -> Tensor:
        return image / 127.5 - 1

    def encode(self, image: Tensor) -> list[Tensor]:
        scales: list[Tensor] = self.encoder(self.shrink(image))
        return scales

    def decode(self, image: Tensor, scales: list[Tensor]) -> Prediction:
        terminal, *skips = scales
        terminal = self.terminal_norm(terminal)
        weights = self.reweighting(pool(terminal))
        decoded = [self.context(terminal)]
        for step, skip, (scale, shift) in zip(self.steps, (*skips, self.detail(image)), weights, strict=True):
            decoded.append(step(decoded[-1], skip, scale, shift))
        drafts = self.coarse_draft(decoded[1]), self.fine_draft(decoded[3])
        return Prediction(self.matte(decoded[-1]), self.confidence(terminal, drafts[0]), drafts)
