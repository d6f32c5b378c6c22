#!/bin/bash
# An output for each input: task N turns the file on line N of a list into sifted.N.h5.
#
#     sbatch --array=1-"$(grep -c '' files.txt)" array.sbatch files.txt -f job.sift
#
#SBATCH --job-name=h5sift
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=00:10:00
#SBATCH --signal=USR1@60
set -eu

# Without the byte-order mark and the line ends of Windows.
input=$(sed -n "${SLURM_ARRAY_TASK_ID}{s/^"$'\xef\xbb\xbf'"//;p}" "$1" | tr -d '\r')
shift
# Some versions of srun do not inherit --cpus-per-task.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    h5sift -o "sifted.$SLURM_ARRAY_TASK_ID.h5" "$@" -- "${input:?that line of the list is empty}"
