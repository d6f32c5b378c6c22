"""Holds the direction of includes: python3 tests/layers.py

The table of folders in docs/design.md is the rule, so the picture there cannot go out of date. A
file may include headers of its own folder, of the folders that its row uses, and of those that
they use in turn. No modules may include each other in a circle, except the recursive ones below.
"""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_PATHS = {"app": ("app", "lib", "lib/include"), "lib": ("lib", "kernels", "lib/include")}
SUFFIXES = {".c", ".h", ".cu", ".cuh"}

# Modules that call each other because what they work on is recursive. Each group counts as one.
RECURSIVE = (
    # Subscripts, arguments and the elements of lists are expressions themselves.
    (
        "lib/query/bind/bind",
        "lib/query/bind/functions",
        "lib/query/bind/lookups/lookup",
        "lib/query/bind/lists",
        "lib/query/bind/subscripts",
        "lib/query/bind/axes/calls",
        "lib/query/bind/axes/ranges",
    ),
    # The sources of a virtual dataset are datasets, which may be virtual themselves.
    ("lib/input/hdf5/describe", "lib/input/hdf5/virtual/mappings"),
)


def documented_uses():
    """Each folder of the table, with all the folders that it may include."""
    table = (ROOT / "docs/design.md").read_text().split("| Folder | Job | Uses |")[1]
    direct = {}
    for row in table.split("\n\n")[0].splitlines()[2:]:
        folder, _, uses = row.strip("|").split("|")
        direct[folder.strip(" `")] = re.findall(r"`([^`]+)`", uses)
    allowed = {}
    for folder in graphlib.TopologicalSorter(direct).static_order():
        allowed[folder] = {folder}.union(*(allowed[used] for used in direct[folder]))
    return allowed


def includes():
    """Yields each file of the product with each of the product's headers that it includes."""
    for top in ("app", "lib", "kernels"):
        folders = INCLUDE_PATHS.get(top, INCLUDE_PATHS["lib"])
        for file in sorted(path for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES):
            for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                places = [ROOT / folder / name for folder in folders] + [file.parent / name]
                if header := next((place for place in places if place.exists()), None):
                    yield file.relative_to(ROOT), header.relative_to(ROOT)


def folder_of(file, folders):
    """The nearest folder above the file that has a row."""
    return next((str(parent) for parent in file.parents if str(parent) in folders), None)


def module_of(file):
    name = str(file.with_suffix(""))
    return next((group[0] for group in RECURSIVE if name in group), name)


def violations():
    allowed = documented_uses()
    uses = {}
    for file, header in includes():
        own, other = folder_of(file, allowed), folder_of(header, allowed)
        if other not in allowed.get(own, ()):
            yield f"{file} includes {header}, but {own} does not use {other} in docs/design.md"
        if module_of(file) != module_of(header):
            uses.setdefault(module_of(file), set()).add(module_of(header))
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield f"these include each other in a circle: {' -> '.join(circle)}"
            uses[circle[0]].remove(circle[1])


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
