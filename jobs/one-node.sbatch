#!/bin/bash
# One process, with a thread for each core. It does not start MPI.
#
#     sbatch one-node.sbatch 'dump.*.h5' -f job.sift -o beam.h5
#
#SBATCH --job-name=h5sift
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=16G
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@60

# Some versions of srun do not inherit --cpus-per-task.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" h5sift "$@"
