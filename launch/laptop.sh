#!/bin/sh
# Run a distsrc command on this machine, with a rank for each processor unless RANKS says otherwise.
#
#     launch/laptop.sh locate graph.dsg --infected infected.txt
#
# Activate the environment that has distsrc first. DISTSRC_MPIEXEC names another launcher.
set -eu
mpiexec=${DISTSRC_MPIEXEC:-mpiexec}

# Open MPI counts cores, not their hyperthreads, and refuses more ranks than that.
case $($mpiexec --version 2>/dev/null) in
    *"Open MPI"* | *OpenRTE*) mpiexec="$mpiexec --oversubscribe" ;;
esac
# shellcheck disable=SC2086  # the launcher may have options
exec $mpiexec -n "${RANKS:-$(getconf _NPROCESSORS_ONLN)}" distsrc "$@"
