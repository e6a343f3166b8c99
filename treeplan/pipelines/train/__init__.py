"""The training job: Ray Data prepares the pairs, and Ray Train runs the loop on each worker."""
