#!/usr/bin/env bash
# An example for Slurm: 2 hosts with 4 GPUs each, and one rank per GPU.
#
#   sbatch scripts/slurm.sbatch config.toml
#
# Shortly before its time is up, the job saves its progress and queues itself again.
#
#SBATCH --job-name=nufft
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  "${NUFFT:-nufft}" run --resume --backend gpu "$@"
status=$?
if ((status == 130)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
