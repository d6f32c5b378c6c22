"""Random jobs against NumPy. H5SIFT_SEEDS=FIRST:END tries other seeds; see docs/testing.md."""

import json
import os
import shlex
import shutil
from dataclasses import replace

import h5py
import pytest

from harness import read_all
from random_jobs.checks import check
from random_jobs.job import Job
from random_jobs.setting import PERIOD, Setting
from random_jobs.tally import Tally

pytestmark = pytest.mark.gpu
USUAL_SEEDS = range(PERIOD)
SEEDS = range(*map(int, os.environ.get("H5SIFT_SEEDS", f"0:{PERIOD}").split(":")))
MOST_FAULTS_SHOWN = 5


class Trial:
    """Runs parts of one job, and gathers their faults with what reproduces each."""

    def __init__(self, sift, job, keep):
        self.sift, self.job, self.keep, self.faults = sift, job, keep, []
        job.inputs.write(sift.folder)

    def arguments(self, setting, job_file):
        """Also gives the program the setting's ranks and environment."""
        self.sift.ranks = setting.ranks
        self.sift.env |= setting.environment()
        return [*self.job.inputs.paths, "-f", job_file, "-o", "out.h5", *setting.options()]

    def write_job(self, names, job_file):
        text = "".join(self.job.statements[name].text + "\n" for name in names)
        (self.sift.folder / job_file).write_text(text)

    def note(self, what, setting, job_file):
        command = self.sift.command(*self.arguments(setting, job_file))
        variables = [f"{name}={value}" for name, value in setting.environment().items() if value]
        self.faults.append(f"{what}\n  run by: {shlex.join(variables + command)}")

    def run(self, names, setting, job_file):
        """Returns the report, or None if the job failed."""
        self.write_job(names, job_file)
        try:
            done = self.sift.launch(*self.arguments(setting, job_file), "--report", "report.json")
        except AssertionError as hang:
            self.note(hang, setting, job_file)
            self.finish()
        if done.returncode or "warning" in done.stderr:
            self.note(f"status {done.returncode}: {done.stderr[:2000]}", setting, job_file)
        if done.returncode:
            return None
        with h5py.File(self.sift.output) as file:
            for name in names:
                statement = self.job.statements[name]
                try:
                    check(file, statement)
                except AssertionError as error:
                    self.write_job(self.job.needed(name), f"{name}.sift")
                    what = f"{error}\n  {statement.text}\n  {name}.sift holds only what it needs"
                    self.note(what, setting, job_file)
        return json.loads((self.sift.folder / "report.json").read_text())

    def compare_bits(self, names, setting):
        """Runs the job under another setting, which under --exact must change no bit."""
        first = read_all(self.sift.output)
        if not self.run(names, setting, "job.sift"):
            return
        second = read_all(self.sift.output)
        for statement in self.job.statements.values():
            for path in () if statement.unordered else statement.expected:
                if first[path].tobytes() != second[path].tobytes():
                    what = f"{path} has other bits than in the first run\n  {statement.text}"
                    self.note(what, setting, "job.sift")

    def finish(self):
        if self.faults:
            seed, folder = self.job.seed, self.keep.mktemp(f"seed{self.job.seed}-")
            shutil.copytree(self.sift.folder, folder, dirs_exist_ok=True)
            lines = [
                f"{len(self.faults)} faults under H5SIFT_SEEDS={seed}:{seed + 1}",
                f"{self.job.setting}\nThe files are in {folder}",
                *self.faults[:MOST_FAULTS_SHOWN],
            ]
            pytest.fail("\n".join(lines), pytrace=False)


@pytest.fixture(scope="module")
def tally():
    return Tally()


def case(seed):
    ranks = Setting.of(seed).ranks
    return pytest.param(seed, id=f"{seed}-n{ranks}", marks=[pytest.mark.ranks] * (ranks > 1))


@pytest.mark.parametrize("seed", [case(seed) for seed in SEEDS])
def test_job(sift, seed, tally, tmp_path_factory):
    job = Job(seed)
    trial, setting, names = Trial(sift, job, tmp_path_factory), job.setting, list(job.statements)
    report = trial.run(names, setting, "job.sift")
    tally.add(job, spilled=report and any(rank["spilled_bytes"] for rank in report["ranks"]))
    if report and setting.exact:
        other_tiles = None if setting.tile_bytes else 20_000
        other = replace(setting, prunes=not setting.prunes, reads_late=not setting.reads_late)
        trial.compare_bits(names, replace(other, ranks=1, tile_bytes=other_tiles, spill=None))
    # A statement that shares its scan with no other gets other tiles and faster kernels.
    results = [name for name in names if job.statements[name].expected]
    cheap_start = setting.ranks == 1 and sift.device == "cpu"
    for name in job.dice.shuffled(results)[: 12 if cheap_start else 1]:
        trial.run(job.needed(name), setting, f"{name}.sift")
    trial.finish()


def test_narrow_conditions_save_reads(sift, tmp_path_factory):
    """Each way of skipping must be at work in the random jobs, or they would not test it."""
    job = Job(0)
    trial, read = Trial(sift, job, tmp_path_factory), []
    names = job.needed(" ".join(job.narrow))
    for prunes, reads_late in ((False, False), (True, False), (True, True)):
        setting = replace(job.setting, ranks=1, prunes=prunes, reads_late=reads_late)
        report = trial.run(names, replace(setting, through_hdf5=False), "job.sift")
        trial.finish()
        read.append(report["ranks"][0]["bytes"])
    assert read[1] < 0.95 * read[0]
    assert read[2] < 0.95 * read[1]


def test_every_form_met_every_condition(tally, capsys):
    with capsys.disabled():
        print(f"\n{tally.report()}")
    if not tally.seeds.issuperset(USUAL_SEEDS):
        pytest.skip("only the usual seeds, all together, are meant to reach everything")
    assert not tally.unreached()
