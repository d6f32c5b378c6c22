"""Fixtures for the tests of the Python package, which launch.py starts."""

import importlib
import os

import numpy as np
import pytest


def optional(module):
    """Under H5SIFT_NO_SKIPS=1, a package that is absent fails the test."""
    if os.environ.get("H5SIFT_NO_SKIPS") == "1":
        return importlib.import_module(module)
    return pytest.importorskip(module)


@pytest.fixture
def xr():
    optional("netCDF4")
    return optional("xarray")


@pytest.fixture
def pd():
    return optional("pandas")


@pytest.fixture
def climate(xr):
    """Returns a function that makes 14 months of a field, with what CF says of it."""

    def make(calendar="standard"):
        time = xr.date_range("2001-01-01", periods=43, freq="10D", calendar=calendar)
        t = np.random.default_rng(0).normal(280, 5, (43, 3, 4)).astype("f4")
        t[:, 1, 2] = np.nan
        names = {"units": "K", "standard_name": "air_temperature"}
        return xr.Dataset(
            {
                "t": (("time", "lat", "lon"), t, names),
                "n": (("time", "lat"), np.arange(129, dtype="i4").reshape(43, 3)),
                "e": ("time", np.linspace(0, 9, 43)),
            },
            {
                "time": time,
                "lat": ("lat", [-30.0, 0, 30], {"units": "degrees_north"}),
                "lon": ("lon", [0.0, 90, 180, 270], {"units": "degrees_east"}),
                "area": (("lat", "lon"), np.arange(12.0).reshape(3, 4)),
                "zone": ("lat", ["south", "équateur", "north"]),
                "height": 2.0,
            },
            {"Conventions": "CF-1.8"},
        )

    return make
