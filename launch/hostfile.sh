#!/bin/sh
# Run a distsrc command on the hosts that a file lists, such as hosts.example.
#
#     launch/hostfile.sh hosts.txt locate graph.dsg --infected infected.txt
#
# Each host must take ssh without a password, and have this environment, this folder and the input
# files under the same paths. DISTSRC_MPIEXEC names another launcher.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 HOSTFILE COMMAND..." >&2; exit 2; }
distsrc=$(command -v distsrc) || { echo "$0: activate distsrc's environment first" >&2; exit 2; }
mpiexec=${DISTSRC_MPIEXEC:-mpiexec}

# Each launcher spells a host file differently. MPICH and Open MPI take HOST:RANKS,HOST:RANKS.
hosts=$(awk '!/^[ \t]*(#|$)/ { printf "%s%s:%d", (n++ ? "," : ""), $1, ($2 + 0 ? $2 : 1) }' "$1")
[ -n "$hosts" ] || { echo "$0: $1 lists no host" >&2; exit 2; }
ranks=$(echo "$hosts" | awk -v RS=, -F: '{ total += $NF } END { print total }')
where="-host $hosts"
case $($mpiexec --version 2>/dev/null) in
    *"Intel(R) MPI"*)  # takes the counts only from a file, which lasts as long as it is open
        file=$(mktemp)
        echo "$hosts" | tr , '\n' >"$file"
        exec 3<"$file"
        rm "$file"
        where="-machinefile /dev/fd/3"
        ;;
    *"Open MPI"* | *OpenRTE*)  # would refuse to bind more ranks than cores, as on hyperthreads
        where="$where --bind-to none"
        ;;
esac
shift
set -f
# shellcheck disable=SC2086  # the launcher may have options
exec $mpiexec $where -n "$ranks" "$distsrc" "$@"
