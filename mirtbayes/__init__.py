"""How many dimensions does a test have?

Names are imported on first use, so that ``--help`` and a refused file cost no PyMC import.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "api": "assess fit build_model predictive_check compare tetrachoric polychoric factor_analysis "
    "parallel_analysis split_sample simulate study save load Result",
    "data.errors": "DataError",
    "data.examples": "example",
    "data.reading": "read_responses",
    "families.base": "Family Compensatory Parameter",
    "families.builtin": "Confirmatory",
    "inference.fit": "Fit",
    "report": "plot",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = f"{__name__}.{_HOME_OF[name]}"
    return import_module(f"{home}.plot") if name == "plot" else getattr(import_module(home), name)


def __dir__() -> list[str]:
    return __all__
