"""Named regions for Sojourn. Under `sojourn run` each shows its time and its share of GC.

    with sojourn.region("parse"):
        ...

    @sojourn.region("load")
    def load(path): ...
"""

from ._native import region

__all__ = ["region"]
