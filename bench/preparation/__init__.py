"""Cached label-free jobs: pretraining, checkpoints and feature alignment."""
