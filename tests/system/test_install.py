"""The installed tree, the Debian package and the source serve a user who has no build folder."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import ROOT
from main_job import MAIN_JOB, check_main_job

pytestmark = pytest.mark.unsanitized

CONSUMER = Path(__file__).with_name("consumer")


def need(*commands):
    for command in commands:
        if not shutil.which(command):
            pytest.skip(f"{command} is absent")


@pytest.fixture
def cache(program):
    """The settings of the build that made the program."""
    path = program.with_name("CMakeCache.txt")
    if not path.exists():
        pytest.skip("the program is not in a build folder")
    return dict(re.findall(r"^(\w+):\w+=(.*)$", path.read_text(), re.MULTILINE))


def installed_and_moved(sift, cache):
    sift.shell(cache["CMAKE_COMMAND"], "--install", sift.program.parent, "--prefix", "first")
    return (sift.folder / "first").rename(sift.folder / "moved")


def unpacked_package(sift, cache):
    need("dpkg-deb", "dpkg-shlibdeps", "file")
    if not cache["MPIEXEC_EXECUTABLE"].startswith(("/usr/bin/", "/bin/")):
        pytest.skip("this MPI is not Debian's")
    settings = sift.program.with_name("CPackConfig.cmake")
    sift.shell(cache["CMAKE_CPACK_COMMAND"], "--config", settings, "-B", "packed")
    (package,) = sift.folder.glob("packed/h5sift_*.deb")
    depends = sift.shell("dpkg-deb", "--field", package, "Depends")
    assert "libhdf5" in depends and "mpi" in depends and "cuda" not in depends
    sift.shell("dpkg-deb", "--extract", package, "unpacked")
    return sift.folder / "unpacked/usr"


def check_self_contained(sift, prefix):
    """No file names the checkout or the build folder as a place to load or include from."""
    (library,) = prefix.rglob("libh5sift.so")
    dynamic = [sift.shell("readelf", "-d", path) for path in (library, *prefix.glob("bin/*"))]
    recipes = [path.read_text() for end in ("cmake", "pc") for path in prefix.rglob(f"*.{end}")]
    for folder in (ROOT, sift.program.parent):
        for text in dynamic + recipes:
            assert not re.search(re.escape(str(folder)) + r"(?!/\.conda)\b", text)
    assert re.search(r"soname: \[libh5sift\.so\.\d", dynamic[0])
    assert "libcuda" not in dynamic[0]
    symbols = sift.shell("nm", "--dynamic", "--defined-only", "--format=posix", library)
    assert [line for line in symbols.splitlines() if not line.startswith("h5sift_")] == []


def check_consumer(sift, program, cache):
    assert sift.shell(program).split() == [cache["CMAKE_PROJECT_VERSION"], "8.5"]


def build_consumer(sift, cache, *options):
    cmake = cache["CMAKE_COMMAND"]
    sift.shell(cmake, "-S", shutil.copytree(CONSUMER, sift.folder / "project"), "-B", "b", *options)
    sift.shell(cmake, "--build", "b", "--target", "consumer", "-j", len(os.sched_getaffinity(0)))
    return sift.folder / "b/consumer"


@pytest.mark.parametrize("deliver", [installed_and_moved, unpacked_package])
def test_delivered_tree(sift, cache, deliver):
    prefix = deliver(sift, cache)
    check_self_contained(sift, prefix)
    assert list(prefix.glob("share/man/man1/h5sift.1*"))
    for example in ("jobs/gpu-nodes.sbatch", "jobs/scaling", "inputs/in_situ.c"):
        assert (prefix / "share/doc/h5sift" / example).is_file()
    assert {path.name for path in prefix.glob("include/*")} == {"h5sift.h", "h5sift_mpi.h"}

    sift.program, sift.ranks = prefix / "bin/h5sift", 2
    dump = sift.sample(2)
    check_main_job(sift(dump, MAIN_JOB), dump)

    check_consumer(sift, build_consumer(sift, cache, f"-DCMAKE_PREFIX_PATH={prefix}"), cache)
    if cache.get("H5SIFT_FORTRAN_2018"):
        check_consumer(sift, sift.folder / "b/fortran-consumer", cache)

    need("pkg-config")
    (recipe,) = prefix.rglob("h5sift.pc")
    flags = shlex.split(sift.shell("pkg-config", "--cflags", "--libs", recipe))
    rpath = f"-Wl,-rpath,{recipe.parents[1]}"
    sift.shell(cache["CMAKE_C_COMPILER"], CONSUMER / "consumer.c", *flags, rpath, "-o", "plain")
    check_consumer(sift, sift.folder / "plain", cache)


def test_fetch_content(sift, cache):
    """From a repository of the working tree, so that uncommitted changes count."""
    need("git")
    repository = sift.folder / "h5sift.git"
    sift.shell("git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    sift.shell(*git, "add", "--all", cwd=ROOT)
    sift.shell(*git, "-c", "user.name=Test", "-c", "user.email=", "commit", "-qm", "Source")
    inherited = ("CMAKE_C_COMPILER", "MPI_C_COMPILER", "CMAKE_PREFIX_PATH")
    options = [f"-D{name}={cache[name]}" for name in inherited if name in cache]
    options += [f"-DH5SIFT_URL={repository.as_uri()}", "-DH5SIFT_CUDA=OFF"]
    options += ["-DCMAKE_BUILD_TYPE=Debug"]  # the quickest to compile
    sift.seconds = 1000
    check_consumer(sift, build_consumer(sift, cache, *options), cache)
