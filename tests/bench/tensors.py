"""Timing, for the benchmarks on PyTorch's tensors."""

import statistics
import time

import torch


def once(action):
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    start = time.perf_counter()
    action()
    wait()
    return time.perf_counter() - start


def seconds(action, runs=7, patience=0.3):
    """The median after a run to warm up. An action slower than `patience` is timed only once."""
    once(action)
    first = once(action)
    if first > patience:
        return first
    return statistics.median([first, *(once(action) for _ in range(runs - 1))])


def flat_sum_rate(size=2**30, device="cuda"):
    """The bytes a second of PyTorch's sum of float32, which stands for the memory's limit."""
    flat = torch.randn(size // 4, device=device)
    rate = flat.nbytes / seconds(flat.sum, 15)
    print(f"flat sum {rate / 1e9:.0f} GB/s")
    return rate


def one_line(error):
    return " ".join(str(error).split())[:300]
