"""One trial: training, selection of the epoch, and scoring."""
