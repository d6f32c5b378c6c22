"""The job of the README on the sample dump, and NumPy's answer to it."""

import numpy as np

from harness import read_all, same, same_results

MAIN_JOB = """
let speed = sqrt(ux^2 + uy^2 + uz^2)
fast      = select x, id, index() where speed > 3.4
spectrum  = histogram speed bins 1024 from 0 to 6
profile   = mean(density) over 1, 2
"""


def check_main_job(results, dump):
    data = read_all(dump)
    speed = np.sqrt(data["ux"] ** 2 + data["uy"] ** 2 + data["uz"] ** 2)
    rows = np.flatnonzero(speed > 3.4)
    assert 0 < len(rows) < len(speed)
    want = {"fast/index": rows, "fast/x": data["x"][rows], "fast/id": data["id"][rows]}
    want["spectrum"] = np.histogram(speed.astype("f8"), np.linspace(0, 6, 1025))[0]
    same_results(results, want)
    same(results["profile"], data["density"].mean((1, 2), dtype="f8"), rtol=1e-13)
