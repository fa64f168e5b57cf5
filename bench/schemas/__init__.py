"""Protocols, records and table columns. Imports no torch."""
