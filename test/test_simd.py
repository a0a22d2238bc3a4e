"""Each operation on lanes, against numpy."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dmpl_ros import simd
from dmpl_ros.compiled import compiled
from dmpl_ros.simd import WIDTH, load, store

seeded = settings(derandomize=True, deadline=None, max_examples=50, database=None)
values = arrays(np.float32, WIDTH, elements=st.integers(-6400, 6400).map(lambda n: n / 64))


@compiled
def _operations(a, b):
    x, y, out = load(a, 0), load(b, 0), np.zeros((14, WIDTH), a.dtype)
    store(out, 0 * WIDTH, x + y)
    store(out, 1 * WIDTH, 3 - x)
    store(out, 2 * WIDTH, x * 0.5)
    store(out, 3 * WIDTH, x / (y * y + 1))
    store(out, 4 * WIDTH, simd.maximum(x, y))
    store(out, 5 * WIDTH, simd.minimum(x, 2.0))
    store(out, 6 * WIDTH, simd.where_less(x, y, 1.0, x))
    store(out, 7 * WIDTH, simd.sqrt(x * x))
    store(out, 8 * WIDTH, simd.ceil(x))
    store(out, 9 * WIDTH, simd.largest(x))
    store(out, 10 * WIDTH, simd.splat(b, 5))
    store(out, 11 * WIDTH, simd.like(a, 7))
    store(out, 12 * WIDTH, simd.summed(x))
    store(out, 13 * WIDTH, simd.first(y))
    return out


@compiled
def _comparison(a, b):
    bits = simd.bits_less(load(a, 0), load(b, 0))
    return bits, simd.count_bits(bits), simd.trailing_zeros(bits)


@compiled
def _powers(exponents, out):
    for start in range(0, len(exponents), WIDTH):
        store(out, start, simd.exp2(load(exponents, start)))


@compiled
def _through_bits(numbers, spelled, back):
    store(spelled, 0, simd.from_bits(load(numbers, 0)))
    store(back, 0, simd.to_bits(load(spelled, 0)))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@seeded
@given(values, values)
def test_each_operation_gives_what_numpy_does(precision, a, b):
    x, y = a.astype(precision), b.astype(precision)
    expected = [x + y, 3 - x, x / 2, x / (y * y + 1), np.maximum(x, y), np.minimum(x, 2)]
    expected += [np.where(x < y, 1, x), abs(x), np.ceil(x), x.max(), y[5], 7, x.sum(), y[0]]
    tolerance = 4 * np.finfo(precision).eps
    np.testing.assert_allclose(_operations(x, y), np.broadcast_arrays(*expected), rtol=tolerance)


def test_a_comparison_with_nan_gives_the_second_operand():
    found = _operations(np.full(WIDTH, np.nan, np.float32), np.ones(WIDTH, np.float32))
    assert (found[4] == 1).all() and (found[5] == 2).all()


@seeded
@given(values, values)
def test_a_comparison_sets_one_bit_for_each_lane(a, b):
    lanes = np.flatnonzero(a < b).tolist()
    assert _comparison(a, b) == (sum(1 << lane for lane in lanes), len(lanes), min(lanes, default=64))


def test_powers_of_two_are_right_to_a_ten_thousandth_and_exact_at_whole_numbers():
    exponents = np.arange(-120, 120, 1 / 128, np.float32)
    _powers(exponents, out := np.empty_like(exponents))
    np.testing.assert_allclose(out, 2.0 ** exponents.astype(float), rtol=1.05e-4)
    np.testing.assert_array_equal(out[::128], 2.0 ** np.arange(-120, 120))


def test_a_store_at_any_position_writes_its_own_lanes_alone():
    _powers(np.zeros(WIDTH, np.float32), (out := np.zeros(WIDTH + 6, np.float32))[3:])
    assert out.tolist() == [0] * 3 + [1] * WIDTH + [0] * 3


def test_numbers_pass_through_the_bits_of_a_float():
    numbers = (np.arange(-2, WIDTH - 2) * 2**27).astype(np.float32)
    _through_bits(numbers, spelled := np.empty_like(numbers), back := np.empty_like(numbers))
    np.testing.assert_array_equal(spelled.view(np.int32), numbers.clip(0))
    np.testing.assert_array_equal(back, numbers.clip(0))


def test_an_array_with_gaps_is_refused():
    with pytest.raises(numba.TypingError):
        _comparison(np.zeros(2 * WIDTH)[::2], np.zeros(WIDTH))
