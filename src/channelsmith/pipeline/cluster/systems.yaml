# How each batch system is driven. dask-jobqueue's class writes the script.
slurm:
  job_class: dask_jobqueue.slurm.SLURMJob
  account_key: account
  walltime: "04:00:00"
  # The worker's TLS key travels in the environment, which a site's SBATCH_EXPORT could hold back.
  submit_options: [--export=ALL]
  # A job fails if its output file cannot be opened, and the node may not see our folders.
  directives: [--output=/dev/null]
  # Prints a line for each of the user's unfinished jobs: its id, then its state.
  list_command: [squeue, --noheader, --all, "--user={user}", "--format=%i %T (%r)"]
lsf:
  job_class: dask_jobqueue.lsf.LSFJob
  account_key: project
  walltime: "04:00"
  submit_options: []
  directives: [-o /dev/null]
  list_command: [bjobs, -noheader, -u, "{user}", -o, jobid stat]
