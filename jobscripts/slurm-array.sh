#!/bin/bash
# A Slurm job array of several steps, with a profile for each step of each task.
# Change the account and the program, then: sbatch slurm-array.sh
#SBATCH --account=ACCOUNT
#SBATCH --array=1-2
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=30

program=(./PROGRAM)

command -v mpitally >/dev/null || module load mpitally
# At the time limit, let the step's profile be written, and start no other.
trap 'exit 143' TERM

folder=profiles/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
for ranks in $((SLURM_NTASKS / 2)) "$SLURM_NTASKS"; do
  mpitally run -o "$folder/$ranks-ranks.h5" -- \
    srun --ntasks="$ranks" --ntasks-per-node=$((ranks / SLURM_JOB_NUM_NODES)) "${program[@]}" || exit
done
mpitally scale "$folder"/*-ranks.h5 --strong
