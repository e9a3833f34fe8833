"""Paper 1's 1D-ResNets and the variants of its Table 10."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.layers import Boxes, Standardise, Unit, in_float32
from dimtrack.simulate.profiles import LENGTH, PAPER_SIZE_EDGES

SIZE_UNIT = PAPER_SIZE_EDGES[-1]


class ResNet(nn.Module):
    """Stages of convolutional units, a dense neck and three outputs (section 3.2).

    Parameters
    ----------
    channels
        The width of each stage. A stage halves the length in its first unit.
    depth
        Units per stage.
    kernel
        Samples per convolution.
    skips
        Whether each unit after a stage's first has a skip connection.
    unit
        "cbr", "cbl" or "conv"; see `Unit`.
    neck
        The widths of the LBR (Linear, BatchNorm, ReLU) units; empty for no neck.
    length
        The samples in a profile.
    """

    def __init__(
        self,
        channels: Sequence[int] = (8, 16, 32, 64),
        depth: int = 2,
        kernel: int = 7,
        skips: bool = True,
        unit: str = "cbr",
        neck: Sequence[int] = (256, 64),
        length: int = LENGTH,
    ) -> None:
        super().__init__()
        if not channels:
            raise InputError("channels must be one or more stage widths, got []")
        self.normalise = Standardise()
        self.units = nn.Sequential()
        self.length = length
        for inputs, width in pairwise([1, *channels]):
            self.units.append(Unit(inputs, width, kernel, stride=2, kind=unit))
            for _ in range(depth - 1):
                self.units.append(Unit(width, width, kernel, skip=skips, kind=unit))
            length = (length + 1) // 2
        widths = [length * channels[-1], *neck]
        self.neck = nn.Sequential(*(_lbr(*pair) for pair in pairwise(widths)))
        self.head = nn.Linear(widths[-1], 3)

    def forward(self, profiles: Tensor) -> Boxes:
        features = self.units(self.normalise(profiles))
        flat = features.permute(0, 2, 3, 1).flatten(1)  # in memory order, so without a copy
        score, center, size = in_float32(self.head, self.neck(flat)).unbind(1)
        return Boxes(score, center * self.length, size * SIZE_UNIT)


def _lbr(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())
