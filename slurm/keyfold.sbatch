#!/usr/bin/env bash
# Runs a keyfold pipeline, a PySpark script or a program of your own, on a Slurm allocation.
#
#   sbatch -N 2 -n 8 keyfold.sbatch read in.csv then reduce-by-key sum then write out.h5
#   sbatch -N 2 -n 8 keyfold.sbatch script.py ARGUMENT...
#   sbatch -N 2 -n 8 keyfold.sbatch ./my_job ARGUMENT...    (a program has a / in its name)
#   keyfold.sbatch -N 2 -n 8 -- ARGUMENT...    submits itself, to site.sh's account and partition
#
# Slurm warns it a minute or two before the time limit. It then stops the ranks and requeues, and
# the next run resumes from the last checkpoint.
#
#SBATCH --job-name=keyfold
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

EXIT_STOPPED=75 # keyfold's status for "safe to run again"

print_message() {
    echo "keyfold.sbatch: $*" >&2
}

exit_with_usage() {
    sed -n '2,/^#SBATCH/s/^#\( \|$\)//p' "$0" >&2
    exit 2
}

# Slurm runs a copy of this script. squeue gives the original path, but joined to the arguments
# by spaces, which the path may have too.
find_script_directory() {
    local path=$0
    if [[ ${0##*/} == slurm_script ]]; then
        path=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %o | head -n 1)
        while [[ ! -f $path && $path == *' '* ]]; do
            path=${path% *}
        done
    fi
    [[ -f $path ]] && dirname "$(realpath "$path")"
}

# Installed, in a checkout, or on PATH.
find_keyfold() {
    local path
    for path in "$directory/../../../bin/keyfold" "$directory/../build/keyfold"; do
        [[ -n $directory && -x $path ]] && realpath "$path" && return
    done
    command -v keyfold
}

submit_job() {
    local options=()
    while [[ $1 != -- ]]; do
        (($# > 1)) || exit_with_usage
        options+=("$1")
        shift
    done
    exec sbatch "${options[@]}" "$0" "${@:2}"
}

# The plug-in may be absent, or incompatible with the MPI. keyfold checks whether ranks connect.
can_use_srun() {
    local probe=(true)
    [[ -z $KEYFOLD ]] || probe=("$KEYFOLD" range 1)
    env -u KEYFOLD_PROFILE timeout 120 srun --mpi=pmix "${probe[@]}" </dev/null &>/dev/null
}

choose_launcher() {
    if [[ -z $KEYFOLD_LAUNCHER ]]; then
        can_use_srun && KEYFOLD_LAUNCHER=srun || KEYFOLD_LAUNCHER=mpirun
    fi
    case $KEYFOLD_LAUNCHER in
    srun) launcher=(srun --mpi=pmix ${SLURM_CPUS_PER_TASK:+--cpus-per-task "$SLURM_CPUS_PER_TASK"}) ;;
    mpirun) launcher=(mpirun ${SLURM_NTASKS:+-n "$SLURM_NTASKS"}) ;;
    *) print_message "KEYFOLD_LAUNCHER is $KEYFOLD_LAUNCHER; it must be srun or mpirun" && exit 2 ;;
    esac
}

# In the background, since bash runs no trap while it waits for a command in the foreground.
launch_ranks() {
    local status=$EXIT_STOPPED
    $warned && return $status
    "${launcher[@]}" "$@" &
    child=$!
    while wait "$child"; status=$? && kill -0 "$child" 2>/dev/null; do :; done
    # The signal may have interrupted that wait just as the launcher ended.
    ((status <= 128)) || { wait "$child"; status=$?; }
    child=
    return $status
}

requeue_job() {
    local restarts=${SLURM_RESTART_COUNT:-0} max_requeues=${KEYFOLD_REQUEUES:-5} job=$SLURM_JOB_ID
    # One task of an array has the array's own id, which scontrol applies to all of its tasks.
    [[ -z $SLURM_ARRAY_TASK_ID ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    if ((restarts < max_requeues)); then
        print_message "stopped near the time limit;" \
            "requeueing, $((restarts + 1)) of at most $max_requeues times"
        scontrol requeue "$job" || print_message "Slurm would not requeue it: submit it again"
    else
        print_message "stopped near the time limit, after $restarts requeues:" \
            "submit it again to go on"
    fi
    exit $EXIT_STOPPED
}

warned=false child=
trap 'warned=true; [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null' USR1

(($# > 0)) || exit_with_usage
directory=$(find_script_directory)
site=${KEYFOLD_SITE:-${directory:+$directory/site.sh}}
if [[ -n $KEYFOLD_SITE || -f $site ]]; then
    [[ -r $site ]] || { print_message "cannot read $site" && exit 2; }
    # shellcheck source=slurm/site.sh
    source "$site"
fi
if [[ ${0##*/} != slurm_script && (-z $SLURM_JOB_ID || " $* " == *" -- "*) ]]; then
    submit_job "$@"
fi

KEYFOLD=${KEYFOLD:-$(find_keyfold)}
# An executable with a / in its name is a program, whatever its extension.
if [[ $1 == *.py && ! ($1 == */* && -x $1) ]]; then
    set -- "${KEYFOLD:-keyfold}-submit" "$@"
    trap : USR1 # a script cannot resume, so it runs until the time limit
elif [[ $1 == -* || $1 != */* ]]; then
    [[ -n $KEYFOLD ]] ||
        { print_message "cannot find the keyfold command: set KEYFOLD in site.sh" && exit 2; }
    set -- "$KEYFOLD" "$@"
fi
[[ -x $1 ]] || { print_message "$1 is not a program that can be run" && exit 2; }

# Memory needs nothing here: keyfold reads Slurm's allocation itself.
export KEYFOLD_SCRATCH=${KEYFOLD_SCRATCH:-${SLURM_TMPDIR:-$LOCAL_SCRATCH}}
[[ -n $KEYFOLD_SCRATCH ]] || unset KEYFOLD_SCRATCH

choose_launcher
launch_ranks "$@"
status=$?
# A rank that was still starting is killed by SIGUSR1, and the launcher reports a signal.
if $warned && ((status == EXIT_STOPPED || status > 128)); then
    requeue_job
fi
exit $status
