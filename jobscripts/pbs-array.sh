#!/bin/bash
# A PBS job array of several steps, with a profile for each step of each task. Change the account
# and the program, then: qsub pbs-array.sh. This script has not been run under PBS itself.
#PBS -A ACCOUNT
#PBS -J 1-2
#PBS -r y
#PBS -l select=2:ncpus=4:mpiprocs=4
#PBS -l walltime=00:30:00
#PBS -j oe
#PBS -V

program=(./PROGRAM)

cd "$PBS_O_WORKDIR" || exit
command -v mpitally >/dev/null || module load mpitally
# At the time limit, let the step's profile be written, and start no other.
trap 'exit 143' TERM

folder=profiles/${PBS_JOBID%%[*}_$PBS_ARRAY_INDEX
slots=$(grep -c . "$PBS_NODEFILE")
for ranks in $((slots / 2)) "$slots"; do
  mpitally run -o "$folder/$ranks-ranks.h5" -- mpiexec -n "$ranks" "${program[@]}" || exit
done
mpitally scale "$folder"/*-ranks.h5 --strong
