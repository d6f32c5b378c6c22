"""The conditions that hold for a whole job. None of them may change a result."""

from dataclasses import dataclass

from .dice import Dice

CONDITIONS = {
    "one rank": lambda s: s.ranks == 1,
    "2 or 3 ranks": lambda s: s.ranks in (2, 3),
    "7 ranks": lambda s: s.ranks == 7,
    "several threads": lambda s: s.threads > 1,
    "usual tiles": lambda s: s.tile_bytes is None,
    "tiny tiles": lambda s: s.tiny_tiles,
    "tiny tiles on several ranks": lambda s: s.tiny_tiles and s.ranks > 1,
    "one file": lambda s: s.files == 1,
    "several files": lambda s: s.files > 1,
    "several files on several ranks": lambda s: s.files > 1 and s.ranks > 1,
    "tight memory": lambda s: s.tight_memory,
    "spilled results": lambda s: s.spills,
    "spilled results on several ranks": lambda s: s.spills and s.ranks > 1,
    "--exact": lambda s: s.exact,
    "without --exact": lambda s: not s.exact,
    "H5Dread": lambda s: s.through_hdf5,
    "cached chunks": lambda s: s.decode == "cached",
    "staged chunks": lambda s: s.decode == "staged",
}
PERIOD = 16


@dataclass(frozen=True)
class Setting:
    ranks: int
    threads: int
    tile_bytes: int | None
    files: int
    tight_memory: bool
    exact: bool
    through_hdf5: bool
    decode: str | None
    window_bytes: int | None
    transposes: bool
    netcdf: bool  # whether the files say that netCDF wrote them
    libver: str
    spill: str | None
    narrows: bool  # whether quantiles take passes even where their cells fit a worker
    prunes: bool
    reads_late: bool

    @classmethod
    def of(cls, seed):
        """Each run of PERIOD seeds deals out all the values below, in new combinations."""
        dice = Dice(seed // PERIOD)

        def deal(*values):
            return dice.shuffled(values * (PERIOD // len(values)))[seed % PERIOD]

        return cls(
            ranks=deal(1, 1, 1, 1, 2, 3, 3, 7),
            threads=deal(1, 2, 2, 3),
            tile_bytes=deal(None, None, None, 64, 256, 700, 4096, 50_000),
            files=deal(1, 1, 2, 4),
            tight_memory=deal(False, False, False, True),
            exact=deal(False, True),
            through_hdf5=deal(*[False] * 7, True),
            decode=deal(None, None, None, "direct", "cached", "cached", "staged", "staged"),
            window_bytes=deal(None, 2000, 2000, 30_000),
            transposes=deal(True, True, True, False),
            netcdf=deal(False, True),
            libver=deal("earliest", "v110"),
            spill=deal(None, None, "always", "apart"),
            narrows=deal(False, False, False, True),
            prunes=deal(True, True, True, False),
            reads_late=deal(True, True, True, False),
        )

    @property
    def tiny_tiles(self):
        return self.tile_bytes is not None and self.tile_bytes <= 4096

    @property
    def spills(self):
        return self.spill is not None

    def conditions(self):
        return {name for name, holds in CONDITIONS.items() if holds(self)}

    def options(self):
        memory = ["--memory", "6M"] * self.tight_memory
        return ["--threads", self.threads, *memory, *["--exact"] * self.exact]

    def environment(self):
        read = "hdf5" if self.through_hdf5 else None
        return {
            "H5SIFT_TILE_BYTES": self.tile_bytes,
            "H5SIFT_READ": read,
            "H5SIFT_DECODE": self.decode,
            "H5SIFT_WINDOW_BYTES": self.window_bytes,
            "H5SIFT_TRANSPOSE": int(self.transposes),
            "H5SIFT_CELL_BYTES": 0 if self.narrows else None,
            "H5SIFT_SPILL": self.spill,
            "H5SIFT_PRUNE": None if self.prunes else "0",
            "H5SIFT_LATE_READS": None if self.reads_late else "0",
        }
