#!/bin/bash
# A profiled job for PBS Professional or OpenPBS. Change the account and the program, then:
# qsub pbs-job.sh. This script has not been run under PBS itself.
#PBS -A ACCOUNT
#PBS -l select=2:ncpus=4:mpiprocs=4
#PBS -l walltime=00:30:00
#PBS -j oe
#PBS -V

program=(./PROGRAM)

cd "$PBS_O_WORKDIR" || exit
command -v mpitally >/dev/null || module load mpitally
# At the time limit, stay for as long as PBS allows, so that the profile is written.
trap : TERM

profile=profiles/${PBS_JOBID%%.*}.h5
mpitally run -o "$profile" -- mpiexec -n "$(grep -c . "$PBS_NODEFILE")" "${program[@]}"
status=$?
mpitally report "$profile"
exit $status
