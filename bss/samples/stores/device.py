"""A CuPy, PyTorch or other array-API array, which stays on its device."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, Self

from bss.samples.namespace import namespace
from bss.samples.parts import Function, Parts, run_steps
from bss.samples.sizes import DEVICE_VALUES
from bss.samples.stores.memory import Store, Stretch
from bss.samples.thinning import THINNING, picks


@dataclass(frozen=True, eq=False)
class DeviceParts(Parts):
    """Parts that the calling thread queues on the device. The mapper is for work on the host."""

    context: Callable[[], AbstractContextManager[Any]] = nullcontext

    def then(self, step: Function) -> Self:
        return replace(self, steps=(*self.steps, step))

    def results(self) -> Iterator[Any]:
        for item in self.items:
            with self.context():
                result = run_steps(self.steps, item)
            yield result


class DeviceStore(Store):
    """Kernels run in the array's own library; only their sums, and a few rows, reach NumPy."""

    on_device = True

    def parts(self, items: Sequence[Any]) -> Parts:
        return DeviceParts(items, self.mapper)

    def _thinning(self) -> Callable[[Stretch], Stretch]:
        return self._thin

    def _thin(self, stretch: Stretch) -> Stretch:
        """Choose the rows on the device too. A stretch starts at a multiple of the factor."""
        xp, factor = namespace(self.X), THINNING**self.depth
        first, stop = stretch.start // factor, stretch.stop // factor
        rows = picks(xp.arange(first, stop, device=self.X.device), self.depth)
        return Stretch(first, xp.take(stretch.rows, rows - stretch.start, axis=0))

    def _stretch_length(self) -> int:
        return ceil(DEVICE_VALUES / self.n_channels) * THINNING**self.depth


class TensorStore(DeviceStore):
    """A PyTorch tensor. Under the caller's `torch.autocast`, products would be in 16 bits."""

    def parts(self, items: Sequence[Any]) -> Parts:
        import torch

        no_autocast = partial(torch.autocast, self.X.device.type, enabled=False)
        return DeviceParts(items, self.mapper, context=no_autocast)
