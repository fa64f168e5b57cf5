"""The `Method` contract and its base classes."""
