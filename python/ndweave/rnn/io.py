"""Sentences as numbers, in batches of similar lengths."""

import bisect
import itertools
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..base import _ValueError
from ..io import DataBatch, DataDesc, DataIter

__all__ = ["BucketSentenceIter", "encode_sentences"]


def encode_sentences(
    sentences: Iterable[Iterable[Any]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Any = "\n",
    start_label: int = 0,
    unknown_token: Any = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """The number of each word, and the vocabulary, in which new words count from `start_label`.

    A word that a given `vocab` lacks gets the number of `unknown_token`, or else is an error.

    >>> mx.rnn.encode_sentences([["to", "be"], ["be"]], invalid_key="")
    ([[0, 1], [1]], {'': -1, 'to': 0, 'be': 1})
    """
    known = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *known.values()}
    free = (it for it in itertools.count(start_label) if it not in taken)

    def number(word: Any) -> int:
        if word not in known and vocab is not None:
            if unknown_token is None:
                raise _ValueError(f"encode_sentences: `vocab` lacks {word!r}; pass `unknown_token`")
            word = unknown_token
        if word not in known:
            known[word] = next(free)
        return known[word]

    return [[number(word) for word in sentence] for sentence in sentences], known


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model, whose labels are the next words.

    Each sentence is padded with `invalid_label` to the shortest of the lengths in `buckets` that
    holds it. By default, there is one for each length that fills a batch. `layout` is NT or TN.

    >>> [batch] = mx.rnn.BucketSentenceIter([[1, 2, 3]], batch_size=1, buckets=[2, 4])
    >>> batch.bucket_key, batch.data[0].tolist(), batch.label[0].tolist()
    (4, [[1.0, 2.0, 3.0, -1.0]], [[2.0, 3.0, -1.0, -1.0]])
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise _ValueError(f"BucketSentenceIter: `layout` is 'NT' or 'TN', not {layout!r}")
        counts = Counter(map(len, sentences))
        lengths = sorted(buckets or [it for it, count in counts.items() if count >= batch_size])
        rows = defaultdict(list)
        for sentence in sentences:
            if (at := bisect.bisect_left(lengths, len(sentence))) < len(lengths):
                rows[lengths[at]].append(
                    [*sentence, *[invalid_label] * (lengths[at] - len(sentence))]
                )
        if not rows:
            raise _ValueError(f"BucketSentenceIter: no sentence fits the buckets {lengths}")
        if dropped := len(sentences) - sum(map(len, rows.values())):
            warnings.warn(
                f"{dropped} sentences are longer than every bucket, and are left out", stacklevel=2
            )
        self.buckets = sorted(rows)
        self.data = [np.array(rows[length], dtype) for length in self.buckets]
        self.default_bucket_key, self.invalid_label, self.dtype = (
            self.buckets[-1],
            invalid_label,
            dtype,
        )
        self.data_name, self.label_name = data_name, label_name
        self.layout, self.major_axis = layout, layout.find("N")
        self.provide_data, self.provide_label = self._described(self.default_bucket_key)
        self.idx = [
            (at, start)
            for at, bucket in enumerate(self.data)
            for start in range(0, len(bucket) - batch_size + 1, batch_size)
        ]
        self.reset()

    def _described(self, length: int) -> list[list[DataDesc]]:
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        return [
            [DataDesc(it, shape, layout=self.layout)] for it in (self.data_name, self.label_name)
        ]

    def reset(self) -> None:
        """Shuffles the batches with Python's generator, and each bucket with NumPy's."""
        self.curr_idx = 0
        random.shuffle(self.idx)
        for bucket in self.data:
            np.random.shuffle(bucket)

    def next(self) -> DataBatch:
        if self.curr_idx == len(self.idx):
            raise StopIteration
        at, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[at][start : start + self.batch_size]
        following = np.full_like(words, self.invalid_label)
        following[:, :-1] = words[:, 1:]
        data, label = (
            nd.array(it.T if self.major_axis else it, dtype=self.dtype) for it in (words, following)
        )
        return DataBatch(
            [data], [label], 0, None, self.buckets[at], *self._described(self.buckets[at])
        )
