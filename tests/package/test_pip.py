"""The wheel, and pip's build from a git URL, serve a user who has neither source nor build folder.

    .ci/run wheel

This needs a package index and conda-forge, so CTest leaves it out. To be quick, both builds are
without optimisation and CUDA, and the second takes most of its objects from ccache.
"""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MPIEXEC = ["mpiexec", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
VALUES = np.arange(5000, dtype="f4") ** 0.5
FILTERS = {
    "bzip2": hdf5plugin.BZip2(),
    "blosc2": hdf5plugin.Blosc2(),
    "zfp": hdf5plugin.Zfp(reversible=True),
    "szip": {"compression": "szip"},
    "blosc": hdf5plugin.Blosc(),
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "deflate": {"compression": "gzip"},
}


def attempt(*command, cwd, **settings):
    unset = ("PYTHONPATH", "HDF5_PLUGIN_PATH", "H5SIFT_LIBRARY")
    env = {name: value for name, value in os.environ.items() if name not in unset}
    env |= {name: str(value) for name, value in settings.items()}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def shell(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(*command, base):
    """Both builds lie alike below `base`, so that ccache sees the same relative paths."""
    options = "-DH5SIFT_CUDA=OFF -DH5SIFT_WERROR=ON -DCMAKE_C_FLAGS_DEBUG=-O0"
    settings = {"CMAKE_ARGS": options, "SKBUILD_CMAKE_BUILD_TYPE": "Debug", "TMPDIR": base}
    settings |= {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": base}
    shell(*command, cwd=base, CCACHE_NOHASHDIR=1, **settings)


def new_environment(folder):
    """It borrows pip, NumPy and the rest from this one, which saves installing them again."""
    shell(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(p for p in sys.path if "-packages" in p))
    return folder


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Holds a repository of the working tree, so that uncommitted changes count."""
    folder = tmp_path_factory.mktemp("pip")
    shell("git", "init", "--quiet", "--bare", "--initial-branch=main", "h5sift.git", cwd=folder)
    git = ["git", f"--git-dir={folder}/h5sift.git", f"--work-tree={ROOT}"]
    shell(*git, "add", "--all", cwd=ROOT)
    shell(*git, "-c", "user.name=Test", "-c", "user.email=", "commit", "-qm", "Source", cwd=ROOT)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def wheel(base):
    shell("git", "clone", "--quiet", "h5sift.git", "checkout", cwd=base)
    build("checkout/jobs/wheel", base=base)
    (made,) = base.glob("checkout/dist/*.whl")
    kept = made.rename(base / made.name)
    shutil.rmtree(base / "checkout")
    return kept


@pytest.fixture(scope="module")
def from_wheel(base, wheel):
    prefix = new_environment(base / "from-wheel")
    shell(prefix / "bin/python", "-m", "pip", "install", "--no-index", wheel, cwd=base)
    return prefix


@pytest.fixture(scope="module")
def from_git(base):
    prefix = new_environment(base / "from-git")
    install = [prefix / "bin/python", "-m", "pip", "install", f"git+{base.as_uri()}/h5sift.git"]
    build(*install, "--config-settings=build-dir=build-wheel", base=base)
    return prefix


@pytest.fixture
def inputs(tmp_path):
    random = np.random.default_rng(1)
    for part in (0, 1):
        with netCDF4.Dataset(tmp_path / f"run_{part}.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("lat", 3)
            days = 45 * part + np.arange(45)
            file.createVariable("time", "f8", "time").units = "days since 2001-01-01"
            file["time"][:] = days
            file.createVariable("id", "i8", "time")[:] = days
            file.createVariable("t", "f8", ("time", "lat"), zlib=True)[:] = random.random((45, 3))
            for name in "xe":
                file.createVariable(name, "f4", "time")[:] = 10 * random.random(45)
    np.save(tmp_path / "filtered.npy", VALUES)
    with h5py.File(tmp_path / "filtered.h5", "w") as file:
        for name, options in FILTERS.items():
            file.create_dataset(name, data=VALUES, chunks=(2000,), **options)
    return tmp_path


def check_command(prefix, inputs, *launcher):
    statements = "; ".join(f"{name}_top = max({name})" for name in FILTERS)
    shell(
        *launcher,
        prefix / "bin/h5sift",
        "filtered.h5",
        "-e",
        statements,
        "-o",
        "top.h5",
        cwd=inputs,
    )
    with h5py.File(inputs / "top.h5") as file:
        assert [file[f"{name}_top"][()] for name in FILTERS] == [VALUES.max()] * len(FILTERS)


def test_the_wheel_holds_its_libraries_and_their_notices(wheel, from_wheel):
    assert "py3-none-manylinux" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    for package in ("hdf5", "libdeflate", "zstd", "lz4-c", "blosc"):
        assert any(f".dist-info/licenses/{package}-" in name for name in names), package
    (program,) = from_wheel.glob("lib/*/site-packages/h5sift/bin/h5sift")
    loaded = shell("ldd", program, cwd=from_wheel).splitlines()
    outside = {line.split()[0].split(".")[0] for line in loaded if str(from_wheel) not in line}
    system = {f"lib{name}" for name in ("c", "m", "dl", "rt", "pthread", "z", "gcc_s", "stdc++")}
    assert {name for name in outside if name.startswith("lib")} <= system


@pytest.mark.parametrize("first", ["h5py netCDF4 hdf5plugin h5sift", "h5sift netCDF4 h5py"])
def test_the_example_from_the_wheel(from_wheel, inputs, first):
    shell(from_wheel / "bin/python", HERE / "example.py", *first.split(), cwd=inputs)


def test_the_command_from_the_wheel(from_wheel, inputs):
    check_command(from_wheel, inputs)


def test_several_tasks_without_mpi_are_refused(from_wheel, inputs):
    job = [from_wheel / "bin/h5sift", "run_0.nc", "-e", "s = sum(x)", "-o", "out.h5"]
    srun = {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0}
    for done in (attempt(*MPIEXEC, *job, cwd=inputs), attempt(*job, cwd=inputs, **srun)):
        assert done.returncode != 0
        assert done.stderr.count("2 tasks were started, but this h5sift was built without MPI") == 1
    assert not (inputs / "out.h5").exists()
    shell(*job, cwd=inputs, **srun | {"SLURM_STEP_NUM_TASKS": 1})


def test_the_example_and_the_command_from_git(from_git, inputs):
    shell(from_git / "bin/python", HERE / "example.py", "mpi4py.MPI", "hdf5plugin", cwd=inputs)
    check_command(from_git, inputs, *MPIEXEC)
