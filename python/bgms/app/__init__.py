"""The page of ``bgms app``: a front on the jobs, for people who write no code.

The server holds all state, in a `Workspace`. The page sends each change and draws the state that
comes back, so a reload loses nothing.
"""

from bgms.app.server import serve

__all__ = ["serve"]
