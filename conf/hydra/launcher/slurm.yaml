# A job array on SLURM. It needs a tracking server, and a working directory that the nodes share.
defaults: [submitit_slurm, _self_]
cpus_per_task: 4
mem_gb: 8
timeout_min: 240
max_num_timeout: 10  # a job that runs out of time is requeued, and resumes its own run
