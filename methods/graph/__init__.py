"""Item collections, batches, subgraphs and augmentations."""
