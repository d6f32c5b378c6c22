"""Heat diffuses on a periodic grid whose columns are divided among the ranks. h5sift analyses each
step in place, and writes the series at the end.

    mpirun -n 3 python3 inputs/in_situ.py series.h5
"""

import sys

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import h5sift

ROWS, COLUMNS, STEPS = 24, 50, 10
STATEMENTS = """
profile = mean(u) over y
spread  = histogram u bins 10 from 0 to 1
hot     = select u where u > threshold
"""


def initial_heat(columns: NDArray[np.int64]) -> NDArray[np.float64]:
    squared_distance = (np.arange(ROWS)[:, None] - 9.3) ** 2 + (columns - 17.6) ** 2
    return np.asarray(np.exp(-squared_distance / 80))


def diffuse(block: NDArray[np.float64], comm: MPI.Intracomm) -> None:
    """The first and last columns of the block are ghost cells."""
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    block[:, -1] = comm.sendrecv(block[:, 1], left, source=right)
    block[:, 0] = comm.sendrecv(block[:, -2], right, source=left)
    u = block[:, 1:-1]
    u += 0.2 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + block[:, :-2] + block[:, 2:] - 4 * u)


def main(output: str) -> None:
    comm = MPI.COMM_WORLD
    columns = np.array_split(np.arange(COLUMNS), comm.size)[comm.rank]
    block = np.pad(initial_heat(columns), ((0, 0), (1, 1)))
    # The view leaves out the ghost cells, and is read in place at each call.
    with h5sift.Query(STATEMENTS, comm=comm, gather=False, u=block[:, 1:-1]) as query:
        query.describe("u", dimensions=["y", "x"], units="K")
        query.place("u", global_shape=(ROWS, COLUMNS), start=(0, columns[0]))
        for step in range(1, STEPS + 1):
            diffuse(block, comm)
            results = query(threshold=0.8)
            query.record(time=0.5 * step)
            if comm.rank == 0:
                print(f"step {step}: the warmest column has {results['profile'].max():.4f} K")
        query.write(output)


if __name__ == "__main__":
    main(sys.argv[1])
