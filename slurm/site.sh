# shellcheck shell=bash
# What differs between clusters. keyfold.sbatch reads this when it submits and when the job
# starts. To keep your own copy elsewhere, point KEYFOLD_SITE at it.

# What keyfold was built with.
# module load openmpi hdf5

# Where jobs go. These apply when keyfold.sbatch or scaling-study submits the job.
# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=compute

# The command, if it is neither installed with these scripts nor on PATH.
# KEYFOLD=$HOME/.local/bin/keyfold

# A disk on each node. The default is SLURM_TMPDIR, LOCAL_SCRATCH or TMPDIR.
# export KEYFOLD_SCRATCH=/local/$USER

# srun or mpirun. The default is srun --mpi=pmix if a trial of it works.
# KEYFOLD_LAUNCHER=mpirun

# How many times a job that nears its time limit is requeued. The default is 5.
# KEYFOLD_REQUEUES=5
