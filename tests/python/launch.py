"""Runs tests of the package in the source tree:  launch.py LIBRARY MPIEXEC RANKS [TEST...]"""

import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "system"))

from harness import MPI_SETTINGS, ROOT  # noqa: E402 - only after the line above

library, mpiexec, ranks, *words = sys.argv[1:]
folders = [str(ROOT / "lib/python"), *filter(None, [os.environ.get("PYTHONPATH")])]
environment = MPI_SETTINGS | dict(os.environ)
environment["H5SIFT_LIBRARY"] = str(Path(library).resolve())
environment["PYTHONPATH"] = os.pathsep.join(folders)
command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *words]
if ranks != "1":
    command = [mpiexec, "-n", ranks, *command, "-x"]
os.chdir(HERE)
os.execvpe(command[0], command, environment)
