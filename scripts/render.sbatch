#!/usr/bin/env bash
# Shares a picture, frames or a film among the tasks of a Slurm array, which may start at 0 or 1.
# It takes the arguments of `isolume render`. ISOLUME names the program, if it is not on the PATH.
#
#   job=$(sbatch --parsable --array=1-8 --gres=gpu:1 scripts/render.sbatch SCENE -o FILE [flags])
#   sbatch --dependency="afterany:$job" --wrap 'isolume merge FILE'
#
# --gres asks for a GPU for each task; your cluster may want a --partition too. Merging needs none.
# The work on a picture or an .mp4 waits in FILE.parts/, which every node must see. Numbered frames
# (--frames 0..11 -o 'out/####.png') need no merging. Merging names what is missing, so
# `afterany` is safe; `afterok` would wait for ever once a task had failed, even if it was requeued.
#
# Shards resume and skip what is done, so after a failure the same command does only what is left.
# To run just some tasks again, say how many there were:
#
#   SHARDS=8 sbatch --array=3 --gres=gpu:1 scripts/render.sbatch SCENE -o FILE [flags]
#
#SBATCH --job-name=isolume
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

fail() {
    echo "error: $*" >&2
    exit 2
}

[[ -n ${SLURM_ARRAY_TASK_ID:-} ]] || fail "submit this as an array: sbatch --array=1-8 ..."
task=$SLURM_ARRAY_TASK_ID

if [[ -z ${SHARDS:-} ]]; then
    first=${SLURM_ARRAY_TASK_MIN:?} last=${SLURM_ARRAY_TASK_MAX:?} SHARDS=${SLURM_ARRAY_TASK_COUNT:?}
    ((first <= 1 && first < last && last - first + 1 == SHARDS)) ||
        fail "this looks like part of an array; set SHARDS to the number of tasks in the whole"
fi
[[ $SHARDS =~ ^[1-9][0-9]*$ ]] || fail "SHARDS must be a number from 1, and is $SHARDS"
((task <= SHARDS)) || fail "there is no task $task among $SHARDS shards"

# Task 0 takes the last shard, so a task that is run again need not know where its array started.
shard=$((task == 0 ? SHARDS : task))

# By exec, Slurm's SIGTERM reaches isolume, which then saves a checkpoint.
exec "${ISOLUME:-isolume}" render "$@" --shard "$shard/$SHARDS"
