"""GraphLoRA, on one dataset and across datasets."""
