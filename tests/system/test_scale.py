"""Fixed memory, sizes past 32 bits, many ranks, and files of very different sizes.

The large inputs are mostly chunks that were never written, which read as the fill value.
"""

import json
import re
import shutil

import h5py
import numpy as np
import pytest

from harness import Stored, random, same

MIB = 2**20
BUDGET, ALLOWANCE = 64 * MIB, 64 * MIB


def sparse(sift, shape, dtype, chunks, marks):
    """Ones, but for the values that `marks` has by index."""
    source = sift.write({"x": Stored(None, shape=shape, dtype=dtype, chunks=chunks, fillvalue=1)})
    with h5py.File(source, "r+") as file:
        for index, value in marks.items():
            file["x"][index] = value
    return source


def run_within_budget(sift, source, statements):
    """Leaves the output unread, and returns each rank's report."""
    report = sift.folder / "report.json"
    done = sift.attempt(source, statements, f"--memory={BUDGET}", "--threads=2", "--report", report)
    assert done.returncode == 0, done.stderr
    ranks = json.loads(report.read_text())["ranks"]
    for rank in ranks:
        assert MIB < rank["peak_memory"] <= BUDGET + ALLOWANCE
    return ranks


def exceptions(sift, path, usual):
    """The length of a 1-D result, and its values other than the usual one, by index."""
    found = {}
    with h5py.File(sift.output) as file:
        for start in range(0, len(file[path]), 16 * MIB):
            piece = file[path][start : start + 16 * MIB]
            found |= {start + int(k): piece[k] for k in np.flatnonzero(piece != usual)}
        return len(file[path]), found


@pytest.mark.unsanitized
@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize("chunks", [(64, 8192), (4096, 32)], ids=["by_rows", "by_columns"])
def test_a_selection_spills(sift, chunks):
    source = sparse(sift, (4096, 8192), "f8", chunks, {(0, 1): 0, (7, 99): 2, (4095, 8191): 3})
    ranks = run_within_budget(sift, source, "s = select x where x > 0")
    assert all(rank["spilled_bytes"] > 0 for rank in ranks)
    assert exceptions(sift, "s/x", 1) == (2**25 - 1, {7 * 8192 + 98: 2, 2**25 - 2: 3})


@pytest.mark.unsanitized
@pytest.mark.ranks(1, 2)
def test_a_reduction_larger_than_the_budget(sift):
    source = sparse(sift, (2**25, 2), "f4", (2**16, 2), {(5, 0): 3, (2**25 - 1, 1): -8})
    run_within_budget(sift, source, "s = sum(x) over 1")
    assert exceptions(sift, "s", 2) == (2**25, {5: 4, 2**25 - 1: -7})


@pytest.mark.unsanitized
def test_over_two_gibibytes_from_one_rank(sift):
    length = 2**28 + 2**20
    source = sparse(sift, (length,), "u8", (2**17,), {0: 5, 2**28 + 1: 6, length - 1: 7})
    run_within_budget(sift, source, "s = select x where x != 5")
    assert exceptions(sift, "s/x", 1) == (length - 1, {2**28: 6, length - 2: 7})


@pytest.mark.gpu
@pytest.mark.unsanitized
def test_past_two_to_the_thirty_two(sift):
    length = 2**32 + 5
    source = sparse(sift, (length,), "u1", (2**22,), {length - 2: 9})
    out = sift(source, "h = histogram x from 0 to 1; s = sum(x); at = select index() where x > 1")
    same(out["h"], [0, length - 1])
    same(out["s"], length + 8)
    same(out["at/index"], [length - 2])


@pytest.mark.unsanitized
def test_an_exact_sum_of_two_to_the_thirty_three_equal_values(sift):
    data = {"x": Stored(None, shape=(2**33,), dtype="f8", chunks=(2**20,), fillvalue=0.1)}
    out = sift(data, "s = sum(x); m = mean(x)", "--exact")
    same(out["s"], 0.1 * 2**33)
    same(out["m"], 0.1)


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_many_bins(sift):
    x, counts = random(100_003), (12_289, 10**6)
    out = sift({"x": x}, ";".join(f"h{n} = histogram x bins {n} from -3 to 3" for n in counts))
    for count in counts:
        same(out[f"h{count}"], np.histogram(x, np.linspace(-3, 3, count + 1))[0])


@pytest.mark.unsanitized
@pytest.mark.ranks(64)
def test_sixty_four_ranks(sift):
    x = random(640, 257)
    out, report = sift.reporting(
        {"x": Stored(x, chunks=(5, 100), compression="gzip")},
        """s = select x where x > 1; h = histogram x bins 200000 from -4 to 4; m = mean(x) over 0
           rows = max(x) over 1; at = argmin(x); middle = median(x)""",
    )
    same(out["s/x"], x[x > 1])
    same(out["h"], np.histogram(x, np.linspace(-4, 4, 200_001))[0])
    same(out["m"], x.mean(0), atol=1e-14)
    same(out["rows"], x.max(1))
    same(out["at"], x.argmin())
    same(out["middle"], np.median(x))
    assert len(report["ranks"]) == 64


@pytest.mark.ranks(3, 7)
def test_ranks_share_files_of_very_different_sizes(sift):
    lengths = [8000, 800_000, 8000, 8000, 8000, 800_000, 80_000, *[8000] * 20]
    parts = [random(length, seed=k, dtype="f4") for k, length in enumerate(lengths)]
    files = [{"x": Stored(x, chunks=(4000,), compression="gzip")} for x in parts]
    out, report = sift.reporting(files, "s = select x where x > 2")
    x = np.concatenate(parts)
    same(out["s/x"], x[x > 2])
    shares = [rank["stored_bytes"] for rank in report["ranks"]]
    assert max(shares) <= 1.15 * np.mean(shares)


@pytest.mark.unsanitized
@pytest.mark.ranks(7)
def test_opens_do_not_grow_with_ranks_times_files(sift):
    if not shutil.which("strace"):
        pytest.skip("there is no strace")
    files = [sift.write({"x": np.full(5000, k)}, f"part{k}.h5") for k in range(70)]

    def opens():
        trace = ["strace", "--seccomp-bpf", "-f", "-e", "trace=openat", "-o", "trace.txt"]
        done = sift.finish(sift.spawn([*trace, *sift.command(*files, "-e", "s = sum(x)")]))
        assert done.returncode == 0, done.stderr
        return len(re.findall(r'part\d+\.h5"', (sift.folder / "trace.txt").read_text()))

    together, sift.ranks = opens(), 1
    assert len(files) <= together <= 2 * opens()


@pytest.mark.unsanitized
def test_thousands_of_selections_hold_the_budget(sift):
    job = "\n".join(f"s{k} = select k where k == {k}" for k in range(3000))
    run_within_budget(sift, {"k": np.arange(10_000)}, job)
    with h5py.File(sift.output) as file:
        same([file[f"s{k}/k"][()] for k in range(0, 3000, 99)], np.arange(0, 3000, 99)[:, None])
