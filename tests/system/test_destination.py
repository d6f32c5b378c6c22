"""What the output may replace, where it may lie, and what is swept away beside it."""

import os
import shutil
import stat

import h5py
import pytest

from faults import drafts
from harness import same

SUM = "s = sum(x)"


@pytest.fixture
def source(sift):
    return sift.write({"x": [1, 2]})


@pytest.mark.ranks(1, 2)
def test_only_its_own_output_is_replaced_unasked(sift, source):
    for contents in (source.read_bytes(), b"notes", b"", source.read_bytes()[:600]):
        sift.output.write_bytes(contents)
        assert "HDF5-DIAG" not in sift.refuses(1, ["out.h5", "--overwrite"], source, SUM)
    same(sift(source, SUM, "--overwrite")["s"], 3)
    assert list(sift(source, "m = max(x)")) == ["m"]


@pytest.mark.parametrize("alias", [os.symlink, os.link])
def test_an_input_is_never_replaced(sift, source, alias):
    alias(source, sift.output)
    sift.refuses(1, ["input"], source, SUM, "--overwrite")
    other = sift.write({"x": [5]}, "other.h5")
    sift.refuses(1, ["input"], [other, source], SUM, "--overwrite")
    sift.refuses(1, ["input"], other, 's = sum(read("in.h5", "x"))', "--overwrite")


def test_links_are_followed_and_kept(sift, source):
    (sift.folder / "runs").mkdir()
    (sift.folder / "runs/latest").symlink_to("7.h5")
    sift.output.symlink_to("runs/latest")
    for statement, want in ((SUM, 3), ("s = max(x)", 2)):
        same(sift(source, statement)["s"], want)
        assert sift.output.is_symlink()
        assert sorted(os.listdir(sift.folder / "runs")) == ["7.h5", "latest"]


def test_what_is_not_a_file_is_refused(sift, source):
    os.mkfifo(sift.folder / "pipe")
    (sift.folder / "loop").symlink_to("loop")
    for path, words in {
        "pipe": "pipe",
        ".": "folder",
        "loop": "symbolic links",
        "absent/out.h5": "No such file",
        "absent/": "No such file",
        "in.h5/out.h5": "Not a directory",
        "n" * 300: "too long",
    }.items():
        done = sift.launch(source, "-e", SUM, "-o", path, "--overwrite")
        assert done.returncode == 1
        assert words in done.stderr
    assert sorted(os.listdir(sift.folder)) == ["in.h5", "loop", "pipe"]
    assert (sift.folder / "pipe").is_fifo()


@pytest.mark.parametrize("name", ["n" * 255, "résultat 100%s.h5", "-", "ufs:a*b"])
def test_awkward_names(sift, source, name):
    sift.output = sift.folder / name
    same(sift(source, SUM)["s"], 3)
    assert set(os.listdir(sift.folder)) == {"in.h5", name}


def test_permissions(sift, source):
    assert sift.launch(source, "-e", SUM, "-o", sift.output, umask=0o027).returncode == 0
    assert stat.S_IMODE(sift.output.stat().st_mode) == 0o640
    sift.output.chmod(0o604)
    sift(source, SUM)
    assert stat.S_IMODE(sift.output.stat().st_mode) == 0o604
    sift.output.chmod(0o444)
    sift.refuses(1, ["read-only", "--overwrite"], source, SUM)


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(sift, source):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    (sift.folder / "closed").mkdir(0o555)
    mortal = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    sift.env["H5SIFT_FAULT"] = "stream:0"
    command = sift.command(source, "-e", SUM, "-o", "closed/out.h5")
    done = sift.finish(sift.spawn([*mortal, *command]))
    assert done.returncode == 1
    assert "Permission denied" in done.stderr


def test_a_reader_keeps_the_earlier_output(sift, source):
    sift(source, SUM)
    with h5py.File(sift.output) as earlier:
        same(sift(source, "s = max(x)")["s"], 2)
        same(earlier["s"][()], 3)


def test_only_dead_drafts_of_this_output_are_swept_away(sift, source):
    kept = [".other.h5.h5sift-0123456789abcdef", ".out.h5.h5sift-notes"]
    for name in [*kept, ".out.h5.h5sift-0123456789abcdef", ".out.h5.h5sift-ffffffffffffffff"]:
        (sift.folder / name).write_text("left")
    sift(source, SUM)
    assert drafts(sift.folder) == kept
