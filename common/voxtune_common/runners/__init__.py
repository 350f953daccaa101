"""What a worker's child process runs: a stage of a job, or calls to a model."""
