"""What a model that was saved for sharing knows of its calibration: the items and some totals, and no person."""

from typing import Any, NoReturn

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses


class WithheldResponses(Responses):
    """Whatever reaches for the persons gets an error. `known` has the other fields, and the totals."""

    has_answers = False

    def __init__(self, n_persons: int, size: float, answered: np.ndarray, **known: Any) -> None:
        vars(self).update(known, _n_persons=n_persons, size=size, answered=answered)

    @property
    def n_persons(self) -> int:
        return vars(self)["_n_persons"]

    def _refuse(self) -> NoReturn:
        raise DataError(
            "This needs the calibration's answers, and the model was saved without them (answers=False). It can show "
            "its parameters, and score new persons with data=. For the rest, open a file that has the answers."
        )

    values = persons = weights = property(_refuse)  # type: ignore[assignment]
