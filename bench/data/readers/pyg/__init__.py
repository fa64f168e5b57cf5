"""The reader of PyG objects."""
