"""Self-supervised pretraining objectives."""
