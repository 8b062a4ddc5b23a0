#!/bin/sh
#SBATCH --job-name=distsrc
#SBATCH --ntasks=2
#SBATCH --time=30
#
# Run one distsrc command as a Slurm job. Options for sbatch win over the lines above.
#
#     sbatch --ntasks=64 launch/job.sbatch locate graph.dsg --infected infected.txt
#
# Load the site's MPI and activate distsrc's environment first: the job inherits both.
set -eu

# srun must start the ranks in the way that the MPI library expects.
case $(mpiexec --version 2>/dev/null) in
    *"Intel(R) MPI"*)  # which also has to be given Slurm's library for that
        export SLURM_MPI_TYPE="${SLURM_MPI_TYPE:-pmi2}"
        slurm=$(dirname "$(command -v srun)")/..
        for library in "$slurm"/lib*/libpmi2.so* "$slurm"/lib*/*/libpmi2.so*; do
            if [ "$SLURM_MPI_TYPE" = pmi2 ] && [ -e "$library" ]; then
                export I_MPI_PMI_LIBRARY="${I_MPI_PMI_LIBRARY:-$library}"
            fi
        done
        ;;
    *HYDRA*) export SLURM_MPI_TYPE="${SLURM_MPI_TYPE:-pmi2}" ;;
    *"Open MPI"* | *OpenRTE*) export SLURM_MPI_TYPE="${SLURM_MPI_TYPE:-pmix}" ;;
esac

# Without the option, a rank that dies leaves the others waiting until the time limit.
exec srun --kill-on-bad-exit distsrc "$@"
