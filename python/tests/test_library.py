import numpy as np
import pytest
from common import m, near, ramp, same

import freshet as fr

NUMBERS = np.random.default_rng(2).integers(-50, 50, 1000).astype(np.int32)


def test_scans():
    @fr.kernel
    def highest(x: fr.In[int], most: fr.Reduce[int]):
        most = max(most, x)

    items = fr.stream(NUMBERS)
    assert same(fr.inclusive_sum(items), NUMBERS.cumsum())
    assert same(fr.exclusive_sum(items, 5), NUMBERS.cumsum() - NUMBERS + 5)
    assert same(fr.inclusive_scan(highest, items), np.maximum.accumulate(NUMBERS))
    fr.exclusive_scan(highest, items, -99, out=items)
    assert same(items, np.maximum.accumulate([-99, *NUMBERS[:-1]]))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_sort_is_stable(dtype):
    keys, values = fr.stream(NUMBERS, dtype), fr.stream(ramp(1000))
    fr.sort(keys, values, descending=True)
    order = np.argsort(-NUMBERS, kind="stable")
    assert same(keys, NUMBERS[order]) and same(values, order)


def test_histograms_and_compaction():
    items, want = fr.stream(NUMBERS), np.histogram(NUMBERS, 4, (-50, 50))[0]
    assert same(fr.histogram(items, 50), np.bincount(NUMBERS[NUMBERS >= 0]))
    assert same(fr.histogram(items, 4, (-50, 50)), want)
    assert same(fr.histogram(fr.stream(NUMBERS + 0.5, np.float32), 4, (-50, 50)), want)
    keep = fr.stream(NUMBERS > 0)
    assert same(fr.compact(items, keep), NUMBERS[NUMBERS > 0])
    assert int(fr.compact(items, keep, out=items)) == (NUMBERS > 0).sum()


@pytest.mark.parametrize("dtype", [np.int32, np.float16])
def test_measurements(dtype):
    items = fr.stream(NUMBERS, dtype)
    summary, least = fr.summarise(items), fr.argmin(items)
    assert fr.sum(items) == NUMBERS.sum()
    assert (summary.count, summary.min, summary.max) == (1000, NUMBERS.min(), NUMBERS.max())
    assert near([float(summary.mean), float(summary.variance)], [NUMBERS.mean(), NUMBERS.var()])
    assert (least.value, least.index) == (NUMBERS.min(), NUMBERS.argmin())
    assert fr.argmax(items).item() == (NUMBERS.max(), NUMBERS.argmax())


def test_sums_of_vectors_and_of_rows():
    assert same(fr.sum(fr.stream(ramp(4, 3), fr.float3)), ramp(4, 3).sum(0))
    assert complex(fr.sum(fr.stream([1 + 2j, 3j]))) == 1 + 5j
    assert same(fr.sum(fr.stream(ramp(2, 3)), out=fr.zeros((2, 1), np.float64)), [[3], [12]])


def test_a_series_grows_without_waiting(counted):
    series, x = fr.Series(), fr.zeros(2)
    for step in range(1030):
        m.fill(step, x)
        m.total(x, series.next()) if step > 1 else series.append(m.total(x))
    assert counted().bytes_downloaded == 0
    assert same(series.numpy(), 2 * ramp(1030))


def test_numpy_files(tmp_path):
    halves = ramp(3, 2, dtype=np.float16)
    fr.save_npy(tmp_path / "a", fr.stream(halves, fr.half2))
    assert same(np.load(tmp_path / "a"), halves)
    assert fr.load_npy(tmp_path / "a", fr.float2).shape == (3,)
    np.savez(tmp_path / "b.npz", one=halves.T, two=NUMBERS)
    assert same(fr.load_npz(tmp_path / "b.npz", "one"), halves.T)
    with pytest.raises(fr.FileError, match=r"b.npz.*'one', 'two'"):
        fr.load_npz(tmp_path / "b.npz")
    with pytest.raises(fr.FileError, match=r"cannot save .*missing"):
        fr.save_npy(tmp_path / "missing" / "a.npy", fr.zeros(1))


def test_images(tmp_path):
    path, pixels = tmp_path / "a.png", ramp(4, 5, 3, dtype=np.uint8)
    fr.save_png(path, fr.stream(pixels))
    assert same(fr.load_png(path, fr.uchar3), pixels)
    fr.save_png(path, fr.stream([[1, 0]], np.uint8), palette=[[1, 2, 3], [4, 5, 6]])
    assert same(fr.load_png(path), [[[4, 5, 6, 255], [1, 2, 3, 255]]])
    with pytest.raises(fr.FileError, match=r"cannot load .*none.png"):
        fr.load_png(tmp_path / "none.png")


def test_a_palette_may_hold_fractions(tmp_path):
    image, path = fr.stream([[0, 1]], np.uint8), tmp_path / "two.png"
    fr.save_png(path, image, [[0.0, 0.5, 1.0], [1.0, 0.2, 0.0]])
    assert same(fr.load_png(path, fr.uchar3), [[[0, 128, 255], [255, 51, 0]]])
    for beyond in (256, -1, 1.5, np.nan):
        with pytest.raises(ValueError, match="from 0 to 255"):
            fr.save_png(path, image, [[0, 0, 0], [beyond, 0, 0]])


@pytest.mark.parametrize("save", [fr.save_npy, fr.save_png])
def test_a_bad_save_writes_nothing(tmp_path, save):
    with pytest.raises(ValueError, match="null character"):
        save(f"{tmp_path}/a\0b", fr.zeros((2, 2)))
    with pytest.raises(TypeError, match="takes a stream, not a ndarray"):
        save(tmp_path / "a", np.zeros((2, 2), np.float32))
    assert not list(tmp_path.iterdir())
