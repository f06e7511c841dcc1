#!/bin/bash
# A profiled Slurm job. Change the account and the program, then: sbatch slurm-job.sh
#SBATCH --account=ACCOUNT
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=30

program=(./PROGRAM)

command -v mpitally >/dev/null || module load mpitally
# At the time limit, stay for as long as Slurm allows, so that the profile is written.
trap : TERM

profile=profiles/$SLURM_JOB_ID.h5
mpitally run -o "$profile" -- srun "${program[@]}"
status=$?
mpitally report "$profile"
exit $status
