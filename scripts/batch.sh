#!/usr/bin/env bash
# Runs a long job so that it can be started again at any time: it goes on from where it stopped,
# and does nothing once it is finished.
#
#   scripts/batch.sh [-n RANKS] CONFIG [options of nufft run]
#
# Within a Slurm allocation it starts one rank per task. NUFFT names the program (else the one in
# build/, or on the PATH), and NUFFT_LAUNCHER replaces "mpirun -n RANKS", as in "srun --mpi=pmix".
set -euo pipefail

usage() {
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0"
  exit "$1"
}

ranks=${SLURM_NTASKS:-1}
case ${1:-} in
  -h | --help) usage 0 ;;
  -n)
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage 2 >&2
    ranks=$2
    shift 2
    ;;
esac
(($# > 0)) || usage 2 >&2

program=${NUFFT:-$(dirname "$0")/../build/nufft}
if [[ -z ${NUFFT:-} && ! -x $program ]]; then program=nufft; fi

launcher=()
if [[ -n ${NUFFT_LAUNCHER:-} ]]; then
  read -r -a launcher <<<"$NUFFT_LAUNCHER"
elif ((ranks > 1)); then
  # Unbound, so that each rank's reading, computing and writing threads can run side by side.
  launcher=(mpirun -n "$ranks" --bind-to none)
fi

exec "${launcher[@]}" "$program" run --resume "$@"
