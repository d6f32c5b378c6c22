"""Runs the examples in the manual.

A page's fenced blocks run in order, in a folder that holds the sample dump.h5 and inputs/. Those
marked `sh` go to bash, `python` to Python and `sift` to h5sift; others are only for reading.
"""

import os
import re
import shutil
import sys
import textwrap

import pytest

from doc_results import CHECKS
from harness import ROOT

RUNNERS = {
    "sh": ["bash", "-euo", "pipefail"],
    "python": [sys.executable],
    "sift": ["h5sift", "dump.h5", "-f"],
}
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
OPTIONAL_MODULES = re.compile(r"\bimport (xarray|netCDF4|hdf5plugin|pandas)\b")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = FENCE.findall(page.read_text("utf-8")) if page.exists() else []
    return [(kind, textwrap.dedent(text)) for _, kind, text in blocks if kind in RUNNERS]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(sift, page, pytestconfig):
    sift.sample(64)
    (sift.folder / "inputs").symlink_to(ROOT / "inputs")
    launchers = os.path.dirname(shutil.which(sift.mpiexec))
    folders = [str(sift.program.parent), os.path.dirname(sys.executable), launchers]
    sift.env["PATH"] = os.pathsep.join([*folders, os.environ["PATH"]])
    sift.env["PYTHONPATH"] = ROOT / "lib/python"
    sift.env["PYTHONDONTWRITEBYTECODE"] = 1
    sift.env["H5SIFT_LIBRARY"] = sift.program.parent / "lib/api/libh5sift.so"
    for number, (kind, text) in enumerate(examples(page)):
        if pytestconfig.option.sanitized and "import h5sift" in text:
            continue  # Python cannot load a library that has sanitizers.
        for module in OPTIONAL_MODULES.findall(text):
            pytest.importorskip(module)
        if "samples.py" in text:
            pytest.importorskip("netCDF4")
        if "--plot" in text and not shutil.which("gnuplot"):
            pytest.skip("gnuplot is absent")
        print(text)
        script = sift.folder / f"example{number}.{kind}"
        script.write_text(text, "utf-8")
        sift.shell(*RUNNERS[kind], script)
    if page.name in CHECKS:
        CHECKS[page.name](sift.folder)


def test_the_sample_does_not_replace_a_users_dump(sift):
    dump = sift.write({"mine": [1, 2]}, "dump.h5")
    before = dump.read_bytes()
    done = sift.finish(sift.spawn([sift.program.with_name("h5sift-sample"), "dump.h5", "1"]))
    assert (done.returncode, dump.read_bytes()) == (1, before)
    assert "dump.h5 exists" in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
