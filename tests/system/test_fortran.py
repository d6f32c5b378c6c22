"""The Fortran example, a stencil on 2 x 2 uneven blocks, equals NumPy on the whole plate."""

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized


def plates(steps):
    """The plate after each step, with the axes (y, x). Eighths keep the arithmetic exact."""
    y, x = np.mgrid[1:24, 1:38]
    u = (x * (y + 2) % 17).astype(float)
    for _ in range(steps):
        p = np.pad(u, 1)
        u = (4 * u + p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]) / 8
        yield u


def test_stencil(sift):
    example = sift.program.with_name("h5sift-stencil")
    if not example.exists():
        pytest.skip("the build has no Fortran module, or MPI has no mpi_f08")
    printed = sift.shell(sift.mpiexec, "-n", 4, example)
    u = np.array(list(plates(10)))
    peaks = [float(line.split()[-1]) for line in printed.splitlines()]
    np.testing.assert_allclose(peaks, u.max(axis=(1, 2)), atol=1e-6)

    with h5py.File(sift.folder / "stencil.h5") as series:
        np.testing.assert_array_equal(series["time"], 0.5 * np.arange(1, 11))
        np.testing.assert_array_equal(series["peak"], u.max(axis=(1, 2)))
        np.testing.assert_allclose(series["profile"], u.mean(axis=1), rtol=1e-14)
        spread = [np.histogram(plate, 8, (0, 16))[0] for plate in u]
        np.testing.assert_array_equal(series["spread"], spread)
        counts = series["hot_counts"][:]
        np.testing.assert_array_equal(counts, (u > 10).sum(axis=(1, 2)))
        step, index = np.repeat(np.arange(10), counts), series["hot/index"][:]
        flat = u.reshape(10, -1)
        assert sorted(zip(step, index)) == list(zip(*np.nonzero(flat > 10)))
        np.testing.assert_array_equal(series["hot/u"], flat[step, index])
