import gc
import os
import threading

import pytest
from hypothesis import settings

# Two test workers share the cores; the tests of threading ask for more themselves.
os.environ.setdefault("MIRTBAYES_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _spare_the_collector():
    """Numba keeps millions of objects, and every full collection would go through them again."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture
def interpreted(monkeypatch):
    """Models that aren't compiled yet run in PyTensor's interpreter, at 4 ms a step in place of 20 to 60 s once.

    It is for tests of a rare model's mathematics. Each kind of model is also compiled in some other test.
    """
    from mirtbayes.inference.model import compiling, program

    def interpret(self, inputs, outputs):
        function, lock = self._function(inputs, outputs, mode), threading.Lock()

        def call(*arguments):
            with lock:
                return function(*arguments)

        return call

    mode = compiling._INTERPRETED.including("stabilize", "local_check_parameter_to_ninf_switch")
    monkeypatch.setattr(compiling.Expressions, "_compiled", interpret)
    monkeypatch.setattr(program, "_programs", dict(program._programs))
