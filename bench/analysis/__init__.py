"""Statistics of stored results: trial selection, leaderboards and significance tests.

A `ResultSource` holds the runs and trials of a sweep or a runs.csv. `Tables` adds the leaderboard and the
pairwise tests, and a `LeaderboardView` is one setting's rows of those tables.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
