"""The order in which images are read, and the random numbers that go with them."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from mmengine.dataset import DefaultSampler
from mmyolo.registry import DATA_SAMPLERS
from torch.utils.data import BatchSampler, Sampler


class SeededIndex(int):
    """An index to any data set. Ours also read its `seed`, and its `turn`: how many came before it."""

    seed: int
    turn: int

    def __new__(cls, position: int, seed: int = 0, turn: int = 0) -> SeededIndex:
        index = super().__new__(cls, position)
        index.seed, index.turn = seed, turn
        return index


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@DATA_SAMPLERS.register_module()
class SeededSampler(DefaultSampler):
    """Gives each image a seed of its own in each epoch.

    Augmentation then depends on neither the number of workers nor on where a run was resumed.
    """

    def __iter__(self) -> Iterator[SeededIndex]:
        for turn, index in enumerate(super().__iter__()):
            yield SeededIndex(index, derive_seed(self.seed, self.epoch, index), turn)


@DATA_SAMPLERS.register_module()
class SameSizeBatchSampler(Sampler[list[int]]):
    """Batches in order, cut wherever the image size changes, so that none is padded for another's sake."""

    def __init__(self, sampler: DefaultSampler, batch_size: int) -> None:
        def size(index: int) -> tuple[int | None, int | None]:
            info = sampler.dataset.get_data_info(index)
            return info.get("width"), info.get("height")

        self.batches = [
            batch
            for _, run in groupby(sampler, key=size)
            for batch in BatchSampler(list(run), batch_size, drop_last=False)
        ]

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.batches)

    def __len__(self) -> int:
        return len(self.batches)
