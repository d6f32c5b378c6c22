"""PyTorch's and CuPy's axis sums on the GPU, as reference points for bench-kernels.

    python3 gpu_peers.py

Prints GB/s of bytes read and written, for 1 GiB of float32 accumulated in float64.
"""

import math
import statistics

import cupy
import torch

SHAPES = [(16384, 16384), (89478487, 3)]


def seconds(work, *arguments, **options):
    """The median of a few runs, after one to warm up. Both libraries use the default stream."""
    times = []
    for _ in range(4):
        before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        before.record()
        work(*arguments, **options)
        after.record()
        after.synchronize()
        times.append(before.elapsed_time(after) / 1e3)
    return statistics.median(times[1:])


def main():
    print(torch.cuda.get_device_name())
    for shape in SHAPES:
        tensor = torch.rand(shape, device="cuda")
        array = cupy.from_dlpack(tensor)
        for bits in range(1, 2 ** len(shape)):
            mask = f"{bits:0{len(shape)}b}"
            axes = tuple(axis for axis, digit in enumerate(mask) if digit == "1")
            cells = math.prod(n for axis, n in enumerate(shape) if axis not in axes)
            gigabytes = (array.nbytes + 8 * cells) / 1e9
            pytorch = gigabytes / seconds(tensor.sum, axes, dtype=torch.float64)
            cupy_rate = gigabytes / seconds(array.sum, axes, dtype=cupy.float64)
            name = "x".join(map(str, shape))
            print(f"sum/{name}/{mask}: PyTorch {pytorch:.0f} GB/s, CuPy {cupy_rate:.0f}")


if __name__ == "__main__":
    main()
