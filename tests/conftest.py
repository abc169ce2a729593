import os

from hypothesis import settings

# Two test workers share the cores; the tests of threading ask for more themselves.
os.environ.setdefault("MIRTBAYES_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
