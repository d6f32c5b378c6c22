"""Arrays of PyTorch and CuPy go in, and results come out, without leaving the GPU."""

import ctypes
import gc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import h5sift

JOB = """h = histogram e bins 8 from 0 to 8; m = mean(e); twice = 2 * e
         hot = select e, index() as k where e > cut; none = select e where e < 0"""
E = (np.arange(100003) % 8).astype("f4")


@pytest.fixture(scope="module", autouse=True)
def needs_gpu():
    try:
        is_there = ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        is_there = False
    if not is_there:
        pytest.exit("there is no GPU", 77)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


class OnlyCudaArray:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def test_torch(torch, tmp_path):
    with h5sift.Query(JOB, e=torch.from_numpy(E).cuda()) as query:
        kept = {cut: query(cut=cut) for cut in (1.5, 6.5, 0.5)}
    for cut, r in kept.items():
        rows = torch.from_dlpack(r["hot"]["k"])
        assert rows.is_cuda
        assert rows.data_ptr() == r["hot"]["k"].__cuda_array_interface__["data"][0]
        assert_array_equal(rows.cpu(), np.flatnonzero(cut < E))
        assert_array_equal(r["h"], np.bincount(E.astype(int)))
        assert_allclose(float(r["m"]), E.mean(), rtol=1e-6)
        assert torch.from_dlpack(r["none"]["e"]).shape == (0,)
    assert "on the GPU" in repr(r)
    r.write(tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert_array_equal(file["twice"], 2 * E)
    twice = torch.from_dlpack(r["twice"])
    del kept, r
    gc.collect()
    h5sift.run(JOB, e=torch.from_numpy(E + 1).cuda(), cut=0.0)
    assert_array_equal(twice.cpu(), 2 * E)


def test_tensors_of_other_kinds(torch):
    x = np.arange(12).reshape(3, 4)
    for device in ("cuda", "cpu"):
        r = h5sift.run("odd = x % 2 == 1", x=torch.from_numpy(x).to(device)[1:].T)
        assert_array_equal(torch.from_dlpack(r["odd"]).cpu(), x[1:].T % 2 == 1)
        for wrong in (torch.ones(2, dtype=torch.bfloat16), torch.ones(2, requires_grad=True)):
            with pytest.raises(ValueError, match="cannot bind x"):
                h5sift.run("s = sum(x)", x=wrong.to(device))


@pytest.mark.parametrize("shares_stream", [False, True])
def test_torchs_stream_is_waited_for(torch, shares_stream):
    stream = torch.cuda.Stream()
    e = torch.zeros(len(E), device="cuda")
    query = h5sift.Query(JOB, e=e, cut=1.5, stream=stream if shares_stream else None)
    query()
    for value in (1, 2):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(10**8)
            e.fill_(value)
            assert float(query()["m"]) == value


def test_cupy(cupy):
    e = cupy.asarray(E)
    query = h5sift.Query(JOB, cut=1.5)
    for given in (e, OnlyCudaArray(e)):
        r = query(e=given)
        assert_array_equal(cupy.from_dlpack(r["hot"]["e"]).get(), E[E > 1.5])
        assert cupy.asarray(r["h"]).data.ptr == cupy.from_dlpack(r["h"]).data.ptr
    assert_array_equal(h5sift.run("y = x", x=e[::-3])["y"], E[::-3])
    assert float(h5sift.run("s = sum(x)", x=r["h"])["s"]) == len(E)


def test_cupys_stream_is_waited_for(cupy):
    late = cupy.RawKernel(
        """extern "C" __global__ void late(float *e, float value) {
               for (long long start = clock64(); clock64() - start < 100000000;);
               e[0] = value;
           }""",
        "late",
    )
    e = cupy.zeros(1, "f4")
    query = h5sift.Query("m = max(e)", e=e)
    query()
    for value, wrap in enumerate([lambda e: e, OnlyCudaArray] * 2):
        with cupy.cuda.Stream(non_blocking=True):
            late((1,), (1,), (e, np.float32(value + 1)))
            assert float(query(e=wrap(e))["m"]) == value + 1


@pytest.mark.parametrize(
    "statistic", ["mean(f)", "count(f > 0)", "max(int32(50 * f))", "argmax(f)", "var(f)"]
)
def test_periods_of_a_device_array_equal_the_hosts(torch, statistic):
    f = np.random.default_rng(1).standard_normal((6, 400, 7), "f4")
    time = np.datetime64("2000-01-01") + np.arange(400)[:, None]
    job = f"r = {statistic} over 1 by monthly(time)"
    with h5sift.Query(job, f=torch.from_numpy(f).cuda(), time=time) as query:
        for _ in range(2):
            assert_allclose(query()["r"], h5sift.run(job, f=f, time=time)["r"], atol=1e-14)
