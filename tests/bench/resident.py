"""Everyday statements on arrays that are already on the GPU, through the public C API.

    python3 tests/bench/resident.py build/lib/api/libh5sift.so [NAME...]

Each result is checked against PyTorch's. `ratio` is the bytes that the statement must read, over
its time, as a share of the rate of a flat sum in the same run. `torch` is the speed-up over eager
PyTorch. The exit status is 1 if a result is wrong or a ratio is below its target.
"""

import ctypes
import sys

import numpy as np
import torch

from binding import Query
from tensors import flat_sum_rate, one_line, seconds


def codes(values, edges):
    """Bin numbers, for values that all lie within the edges."""
    inner = torch.from_numpy(edges[1:-1]).cuda()
    return torch.bucketize(values.double(), inner, right=True)


def cases(n=2**28):
    """Each has statements with the result `r`, their arrays, PyTorch's answer and a target."""
    x, y, z = (torch.randn(n, device="cuda").clamp(-4.9, 4.9) for _ in range(3))
    w = torch.rand(n, device="cuda") + 0.5
    field = x.view(256, 1024, -1)
    frames = (
        torch.poisson(torch.full((2 * n,), 0.5, device="cuda")).to(torch.int16).view(-1, 1024, 2048)
    )
    even, fine, logs = (
        np.linspace(-5, 5, 129),
        np.linspace(-5, 5, 1001),
        np.geomspace(0.4, 1.6, 201),
    )

    def rings():
        i, j = (
            torch.arange(1024, device="cuda")[:, None] - 500,
            torch.arange(2048, device="cuda") - 1000,
        )
        ring = codes((i * i + j * j).double().sqrt(), np.linspace(0, 1200, 601)).ravel()
        sums = torch.zeros(len(frames), 600, dtype=torch.int64, device="cuda")
        return sums.index_add_(1, ring, frames.flatten(1).long())

    def binned(code, weights, count):
        return torch.bincount(code, weights.double(), count)

    def speed():
        return (x * x + y * y + z * z).sqrt()

    def months():
        dates = np.datetime64("2000-01-01") + np.arange(len(daily))
        month = torch.from_numpy(dates.astype("M8[M]").astype("i8") - 360).cuda()
        sums = torch.zeros(int(month[-1]) + 1, daily.shape[1], dtype=torch.float64, device="cuda")
        return sums.index_add_(0, month, daily.double())

    daily, days = x.view(4096, -1), torch.arange(4096.0, device="cuda")[:, None]
    table, places = w[:1000], torch.randint(1000, (n,), dtype=torch.int32, device="cuda")
    xyz = {"x": x, "y": y, "z": z}
    return {
        "speed_histogram": (
            "r = histogram sqrt(x^2 + y^2 + z^2) bins 1024 from 0 to 9",
            xyz,
            lambda: torch.bincount(codes(speed(), np.linspace(0, 9, 1025)), minlength=1024),
            0.95,
        ),
        "cut_on_two_columns": (
            "r = select z where x > 1 and y < 0.5",
            xyz,
            lambda: z[(x > 1) & (y < 0.5)],
            0.9,
        ),
        "weighted_phase_space": (
            "r = histogram x bins 128 from -5 to 5, y bins 128 from -5 to 5 weight w",
            {"x": x, "y": y, "w": w},
            lambda: binned(codes(x, even) * 128 + codes(y, even), w, 128**2),
            0.6,
        ),
        "log_histogram": (
            "r = histogram w logbins 200 from 0.4 to 1.6",
            {"w": w},
            lambda: torch.bincount(codes(w, logs), minlength=200),
            0.8,
        ),
        "profile": (
            "r = sum(y) by x bins 1000 from -5 to 5",
            {"x": x, "y": y},
            lambda: binned(codes(x, fine), y, 1000),
            0.45,
        ),
        "weighted_mean": (
            "r = mean(x) weight w",
            {"x": x, "w": w},
            lambda: (x.double() * w).sum() / w.sum(dtype=torch.float64),
            0.9,
        ),
        "heavy_expression": (
            "r = sum(log(w) * atan2(y, x) + exp(-z^2))",
            xyz | {"w": w},
            lambda: (w.log() * y.atan2(x) + (-z * z).exp()).sum(dtype=torch.float64),
            0.7,
        ),
        "variance_over_time": (
            "r = var(f) over 0",
            {"f": field},
            lambda: field.double().var(0, correction=0),
            0.7,
        ),
        "greatest_over_time": ("r = max(f) over 0", {"f": field}, lambda: field.amax(0), 0.85),
        "place_of_greatest": (
            "r = argmax(f) over 1, 2",
            {"f": field},
            lambda: field.flatten(1).argmax(1),
            0.8,
        ),
        "median_over_time": (
            "r = median(f) over 0",
            {"f": field},
            lambda: field.sort(0)[0][127:129].double().mean(0),
            0.15,
        ),
        "median": (
            "r = median(x)",
            {"x": x},
            lambda: x.sort()[0][n // 2 - 1 : n // 2 + 1].double().mean(),
            0.25,
        ),
        "integer_image": ("r = sum(a) over 0", {"a": frames}, lambda: frames.sum(0), 0.8),
        "lit_pixels": (
            "r = count(a > 2) over 1, 2",
            {"a": frames},
            lambda: (frames > 2).sum((1, 2)),
            0.8,
        ),
        "rings_of_each_frame": (
            "r = sum(a) over 1, 2 by sqrt((index(1) - 500)^2 + (index(2) - 1000)^2) "
            "bins 600 from 0 to 1200",
            {"a": frames},
            rings,
            0.4,
        ),
        "small_table": (
            "r = sum(table[i] * x)",
            {"table": table, "i": places, "x": x},
            lambda: (table[places] * x).sum(dtype=torch.float64),
            0.5,
        ),
        "monthly_sums": (
            't = days + 0; t@units = "days since 2000-01-01"; r = sum(f) over 0 by monthly(t)',
            {"f": daily, "days": days},
            months,
            0.5,
        ),
        "exact_sum": ("exact: r = sum(x)", {"x": x}, lambda: x.sum(dtype=torch.float64), 0.6),
    }


def checked_seconds(library, statements, arrays, peer):
    with Query(library, statements, arrays) as query:
        time = seconds(query.run)
        want = peer().cpu().numpy()
        path = f"r/{statements.split()[3]}" if "select" in statements else "r"
        np.testing.assert_allclose(query.values(path, want), want, rtol=1e-6, atol=1e-9)
    return time


def main(library_path, *names):
    library, known, rate, misses = ctypes.CDLL(library_path), cases(), flat_sum_rate(), []
    for name in names or known:
        statements, arrays, peer, target = known[name]
        try:
            ours = checked_seconds(library, statements, arrays, peer)
        except (RuntimeError, AssertionError) as error:
            print(f"{name} ratio=0 target={target} FAILED {one_line(error)}", flush=True)
            misses.append(name)
            continue
        ratio = sum(array.nbytes for array in arrays.values()) / ours / rate
        figures = f"ms={ours * 1e3:.2f} torch={seconds(peer, 3) / ours:.2f}"
        print(f"{name} ratio={ratio:.3f} target={target} {figures}", flush=True)
        misses += [name] * (ratio < target)
    return f"below target: {' '.join(misses)}" if misses else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
