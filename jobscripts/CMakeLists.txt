install(PROGRAMS slurm-job.sh slurm-array.sh pbs-job.sh pbs-array.sh slurm-task-prolog
        DESTINATION share/mpitally/jobscripts)
install(FILES modulefile DESTINATION share/modulefiles/mpitally RENAME ${PROJECT_VERSION})
