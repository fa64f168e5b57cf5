"""Model selection, refitting, saved models and inference."""
