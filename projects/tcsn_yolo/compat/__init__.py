"""What the OpenMMLab releases need in order to run on today's Python and torch, and nothing else."""
