"""A trained network that takes pieces of clips and gives maps of targets: NumPy in, NumPy out."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from dimtrack.errors import InputError
from dimtrack.nets.trained import Trained, one_thread

VIEW_CHANNELS = 5
LONGEST_WINDOW = 1024
CHUNK_PIXELS = {"cpu": 2**16, "cuda": 2**22}
NEAR = 1  # pixels from the middle, within which the highest log odds are the verdict


def verdicts(maps: Tensor, shift: Tensor | tuple[int, int] = (0, 0)) -> Tensor:
    """(N,) log odds at the middle of (N, frame, row, column) maps, or `shift` off it.

    A tensor `shift` does not make torch.compile specialise on its values.
    """
    frame, row, column = (side // 2 for side in maps.shape[1:])
    offsets = torch.arange(-NEAR, NEAR + 1, device=maps.device)
    rows, columns = row + shift[0] + offsets, column + shift[1] + offsets
    return maps[:, frame].index_select(1, rows).index_select(2, columns).amax(dim=(1, 2))


def input_channels(window: int | None) -> int:
    return window or VIEW_CHANNELS


class ClipModel(Trained):
    """Takes the scene model's views, or with a `window`, so many plain frames."""

    @property
    def window(self) -> int | None:
        window = self.card["preprocessing"].get("window")
        if window is not None and not (isinstance(window, int) and 0 < window <= LONGEST_WINDOW):
            raise InputError(f"{self.name} has windows of {window!r:.20} frames, which can't be")
        return window

    @property
    def map_count(self) -> int:
        """The number of maps for each input."""
        return 1 if self.card["preprocessing"].get("middle_only") else self.window or 1

    def maps(self, inputs: ArrayLike) -> NDArray[np.float32]:
        """The log odds of a point target at each pixel.

        Parameters
        ----------
        inputs
            (N, 5, rows, columns) views, which give (N, 1, rows, columns); or (N, `window`, rows,
            columns) frames, which give a map for each, or one for the middle frame.
        """
        inputs, channels = np.asarray(inputs), input_channels(self.window)
        if inputs.ndim != 4 or inputs.shape[1] != channels:
            raise InputError(
                f"{self.name} takes (N, {channels}, rows, columns), not {inputs.shape}"
            )
        maps = np.empty((len(inputs), self.map_count, *inputs.shape[2:]), np.float32)
        step = max(CHUNK_PIXELS[self.device] // (inputs.shape[2] * inputs.shape[3]), 1)
        for first in range(0, len(inputs), step):
            chunk = torch.tensor(inputs[first : first + step], dtype=torch.float32)
            with torch.inference_mode():
                maps[first : first + step] = self._engine(chunk.to(self.device)).cpu().numpy()
        return maps

    def verdicts(self, inputs: ArrayLike) -> NDArray[np.float32]:
        """(N,) log odds of a target at each input's middle, on this thread alone."""
        with one_thread():
            odds = verdicts(torch.from_numpy(self.maps(inputs))).numpy()
        if not np.isfinite(odds).all():  # which would silently reject every track
            raise InputError(f"{self.name} gives NaN or infinity, so it can't verify tracks")
        return odds
