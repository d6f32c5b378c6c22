"""What a new user runs first. test_pip.py runs it in a fresh environment.

example.py MODULE...     imports these first, in this order
"""

import importlib
import sys

for module in sys.argv[1:]:
    importlib.import_module(module)

import h5py  # noqa: E402
import netCDF4  # noqa: E402
import numpy as np  # noqa: E402
import xarray  # noqa: E402

comm = sys.modules["mpi4py.MPI"].COMM_WORLD if "mpi4py.MPI" in sys.modules else None
text, gpu_array, t = "n = count(e) where e > cut", np.arange(10.0), 6.5

# fmt: off
import h5sift  # noqa: E402

r = h5sift.run("m = mean(t) over time by monthly(time); hot = select x, id where e > cut", "run_*.nc", cut=5.0)  # noqa: E501
r["m"]
r.to_xarray()
r["hot"].to_pandas()
r.write("out.h5")

q = h5sift.Query(text, comm=comm, options={"exact": True})
q(e=gpu_array, cut=t)
h5sift.datasets("run_0.nc")
# fmt: on

assert h5sift.__file__.startswith(sys.prefix)
assert q(e=gpu_array, cut=t)["n"] == 3
runs = xarray.concat([xarray.load_dataset(f"run_{k}.nc") for k in (0, 1)], "time")
monthly = runs["t"].resample(time="MS").mean().values
np.testing.assert_allclose(r["m"], monthly)
np.testing.assert_array_equal(r["hot"]["id"], runs["id"][runs["e"] > 5])
with h5py.File("out.h5") as by_h5py:
    np.testing.assert_allclose(by_h5py["m"], monthly)
with netCDF4.Dataset("out.h5") as by_netcdf:
    np.testing.assert_allclose(by_netcdf["m"][:], monthly)

# Our HDF5 and h5py's take turns with the same plugins.
expected = np.load("filtered.npy")
with h5py.File("filtered.h5") as filtered:
    for name in filtered:
        np.testing.assert_array_equal(h5sift.run(f"v = {name}", "filtered.h5")["v"], expected)
        if "hdf5plugin" in sys.modules:
            np.testing.assert_array_equal(filtered[name], expected)
