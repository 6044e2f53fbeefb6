import itertools

import numpy as np
import pytest
from ops.mil import check, mb, random
from scipy import special

REDUCTIONS = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "prod": np.prod,
    "l1_norm": lambda x, **how: abs(x).sum(**how),
    "l2_norm": lambda x, **how: np.sqrt((x * x).sum(**how)),
    "sum_square": lambda x, **how: (x * x).sum(**how),
    "log_sum": lambda x, **how: np.log(x.sum(**how)),
    "log_sum_exp": special.logsumexp,
}


def layouts(x, data):
    """A tensor as it arrives, and a transpose of it that lies channels-last."""
    yield x, data
    yield mb.transpose(x=x, perm=[0, 3, 1, 2]), data.transpose(0, 3, 1, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_each_reduction(dtype):
    data = (abs(random(3, 4, 5)) * 9 + 1).astype(dtype)

    def cases(x):
        for (name, reference), axis in itertools.product(REDUCTIONS.items(), [0, -1]):
            expected = reference(data.astype(np.float64), axis=axis).astype(dtype)
            yield getattr(mb, f"reduce_{name}")(x=x, axes=[axis]), expected

    check(cases, x=data, rtol=1e-6 if dtype == np.float32 else 0)


def test_any_axes_in_any_layout():
    data = random(2, 3, 1, 5)
    subsets = [axes for size in (1, 2, 3) for axes in itertools.combinations(range(4), size)]

    def cases(x):
        for value, array in layouts(x, data):
            yield mb.reduce_sum(x=value), array.sum()
            for axes, keep in itertools.product(subsets, [False, True]):
                yield (
                    mb.reduce_sum(x=value, axes=axes, keep_dims=keep),
                    array.sum(axes, keepdims=keep),
                )

    check(cases, x=data, atol=2e-6)


def test_integer_sums_are_exact_and_wrap():
    data = np.array([[2**24 + 1, 2, 4], [2**31 - 1, 2**31 - 1, 5]], np.int32)

    def cases(x):
        yield mb.reduce_sum(x=x, axes=[1]), [2**24 + 7, 3]
        yield mb.reduce_mean(x=x, axes=[1]), data.sum(1, np.int64) // 3

    check(cases, x=data)


def test_indices_are_of_the_first_extreme():
    data = random(2, 6, 3, 4).round()
    data[0, 2:4, 1, 1] = np.nan

    def cases(x):
        for (value, array), axis in itertools.product(layouts(x, data), range(4)):
            yield mb.reduce_argmax(x=value, axis=axis), array.argmax(axis)
            narrow = mb.reduce_argmin(x=value, axis=axis, keep_dims=True, output_dtype="uint16")
            yield mb.cast(x=narrow, dtype="int32"), array.argmin(axis, keepdims=True)

    check(cases, x=data)


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def normalizations(x, data):
    for axis in range(4):
        yield mb.softmax(x=x, axis=axis), special.softmax(data, axis)
    for axes in [(3,), (1,), (1, 3), (1, 2, 3)]:
        gamma, beta = random(2, *(data.shape[axis] for axis in axes), seed=1)
        spread = [size if axis in axes else 1 for axis, size in enumerate(data.shape)]
        yield (
            mb.layer_norm(x=x, axes=axes, gamma=gamma, beta=beta),
            standardized(data, axes) * gamma.reshape(spread) + beta.reshape(spread),
        )
    yield mb.layer_norm(x=x, axes=[-1, 2]), standardized(data, (2, 3))
    yield mb.l2_norm(x=x), data / np.sqrt((data**2).sum((1, 2, 3), keepdims=True) + 1e-6)

    gamma, beta, mean, variance = flat = abs(random(4, data.shape[1], seed=2)) + 0.5
    scale, shift, centre, spread = flat[:, :, None, None]
    plain = (data - centre) / np.sqrt(spread + 1e-5)
    yield mb.batch_norm(x=x, mean=mean, variance=variance), plain
    yield (
        mb.batch_norm(x=x, mean=mean, variance=variance, gamma=gamma, beta=beta),
        plain * scale + shift,
    )
    yield mb.instance_norm(x=x, gamma=gamma, beta=beta), standardized(data, (2, 3)) * scale + shift
    for size in (2, 3):
        squares = np.pad(data**2, [(0, 0), (size // 2, (size - 1) // 2), (0, 0), (0, 0)])
        local = np.lib.stride_tricks.sliding_window_view(squares, size, 1).mean(-1)
        yield mb.local_response_norm(x=x, size=size, alpha=0.5), data / (1 + local / 2) ** 0.75


def test_normalizations_in_any_layout():
    data = random(2, 3, 5, 18)

    def cases(x):
        for value, array in layouts(x, data):
            yield from normalizations(value, array)

    check(cases, x=data, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pools(rank):
    data = random(2, 3, *[6, 7, 8][:rank])
    taps = tuple(range(-rank, 0))

    def windows(before, after, fill):
        padded = np.pad(data, [(0, 0)] * 2 + [(before, after)] * rank, constant_values=fill)
        every = np.lib.stride_tricks.sliding_window_view(padded, [3] * rank, taps)
        return every[np.s_[:, :] + (np.s_[::2],) * rank]

    def cases(x):
        for before, after in [(0, 0), (1, 2)]:
            how = {"x": x, "kernel_sizes": [3] * rank, "strides": [2] * rank}
            how |= {"pad_type": "custom", "pad": [before, after] * rank}
            yield mb.max_pool(**how), windows(before, after, -np.inf).max(taps)
            yield mb.avg_pool(**how), windows(before, after, 0).mean(taps)
            inner = np.nanmean(windows(before, after, np.nan), taps)
            yield mb.avg_pool(**how, exclude_padding_from_average=True), inner
            if rank < 3:
                yield mb.l2_pool(**how), np.sqrt((windows(before, after, 0) ** 2).sum(taps))
        if rank < 3:
            how |= {"pad": [0, 0] * rank, "ceil_mode": True}
            yield mb.avg_pool(**how), windows(0, 1, 0).mean(taps)
            inner = np.nanmean(windows(0, 1, np.nan), taps)
            yield mb.avg_pool(**how, exclude_padding_from_average=True), inner

    check(cases, x=data, atol=1e-6)
