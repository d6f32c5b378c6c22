"""What CMake makes of a machine's optional tools."""

import pytest

from harness import ROOT

pytestmark = pytest.mark.unsanitized


def test_an_old_cuda_toolkit_and_missing_tools_are_left_out(sift):
    nvcc = sift.folder / "nvcc"
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    options = [f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DCMAKE_Fortran_COMPILER=NOTFOUND"]
    options += ["-DH5SIFT_MPI=AUTO", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"]
    done = sift.finish(sift.spawn(["cmake", ROOT, "-Bbuild", *options]))
    assert done.returncode == 0, done.stderr
    assert "CUDA 11.8" in " ".join(done.stderr.split())
    commands = (sift.folder / "build/compile_commands.json").read_text()
    assert "cuda/absent.c" in commands and str(nvcc) not in commands
    assert "comm/absent.c" in commands and ".f90" not in commands
