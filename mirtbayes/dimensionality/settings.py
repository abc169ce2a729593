"""An assessment's settings, checked before any work."""

from dataclasses import dataclass
from numbers import Integral

from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.inference.fitting import METHODS
from mirtbayes.inference.model.specification import MAX_DIMS


@dataclass(frozen=True)
class Settings:
    max_dims: int = MAX_DIMS
    method: str = "map"
    bound: str = "auto"
    alpha: float = 0.01
    seed: int = 0
    check: bool | None = None
    find_testlets: bool = True  # and speededness; without them it is Kao's plain ladder

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("bound", self.bound, ("auto", "regression", "bootstrap"))
        if not isinstance(self.max_dims, Integral) or not 1 <= self.max_dims <= MAX_DIMS:
            raise DataError(f"max_dims is {self.max_dims!r}. It must be from 1 to {MAX_DIMS}.")
        if not 0 < self.alpha <= 0.5:
            raise DataError(f"alpha is {self.alpha!r}. It must be above 0 and at most .5.")
        if self.bound == "regression" and not 0.001 <= self.alpha <= 0.1:
            raise DataError("The regression bound takes an alpha from .001 to .10. Use bound='bootstrap' for others.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise DataError(f"seed is {self.seed!r}. It must be a whole number of 0 or more.")
