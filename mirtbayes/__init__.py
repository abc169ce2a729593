"""How many dimensions does a test have?

Names are imported on first use, so that ``--help`` and a refused file cost no PyMC import.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "api.assessing": ["assess", "split_sample"],
    "api.classical": ["detect", "factor_analysis", "parallel_analysis", "polychoric", "tetrachoric"],
    "api.comparing": ["compare"],
    "api.fitted": ["Fit"],
    "api.fitting": ["build_model", "fit", "predictive_check"],
    "api.invariance": ["Invariance", "invariance"],
    "api.result": ["Result"],
    "api.saving": ["load", "save"],
    "api.simulating": ["simulate", "study"],
    "classical.detect": ["Detect"],
    "classical.factoring": ["FactorAnalysis"],
    "classical.parallel": ["ParallelAnalysis"],
    "classical.solution": ["Solution"],
    "data.errors": ["DataError"],
    "data.examples": ["example"],
    "data.reading": ["read_responses"],
    "data.responses": ["Finding", "Responses"],
    "dimensionality.checks": ["PredictiveCheck"],
    "dimensionality.scores.advice": ["ScoreAdvice"],
    "dimensionality.speededness": ["Speededness"],
    "dimensionality.splitting": ["SplitSample"],
    "families.base": ["Compensatory", "Family", "Parameter"],
    "families.builtin": ["Confirmatory"],
    "families.steps": ["Steps"],
    "fit_statistics.overall": ["Goodness"],
    "studies.summaries": ["Study"],
}

if TYPE_CHECKING:  # the same names, for editors and type checkers
    from mirtbayes.api.assessing import assess as assess
    from mirtbayes.api.assessing import split_sample as split_sample
    from mirtbayes.api.classical import detect as detect
    from mirtbayes.api.classical import factor_analysis as factor_analysis
    from mirtbayes.api.classical import parallel_analysis as parallel_analysis
    from mirtbayes.api.classical import polychoric as polychoric
    from mirtbayes.api.classical import tetrachoric as tetrachoric
    from mirtbayes.api.comparing import compare as compare
    from mirtbayes.api.fitted import Fit as Fit
    from mirtbayes.api.fitting import build_model as build_model
    from mirtbayes.api.fitting import fit as fit
    from mirtbayes.api.fitting import predictive_check as predictive_check
    from mirtbayes.api.invariance import Invariance as Invariance
    from mirtbayes.api.invariance import invariance as invariance
    from mirtbayes.api.result import Result as Result
    from mirtbayes.api.saving import load as load
    from mirtbayes.api.saving import save as save
    from mirtbayes.api.simulating import simulate as simulate
    from mirtbayes.api.simulating import study as study
    from mirtbayes.classical.detect import Detect as Detect
    from mirtbayes.classical.factoring import FactorAnalysis as FactorAnalysis
    from mirtbayes.classical.parallel import ParallelAnalysis as ParallelAnalysis
    from mirtbayes.classical.solution import Solution as Solution
    from mirtbayes.data.errors import DataError as DataError
    from mirtbayes.data.examples import example as example
    from mirtbayes.data.reading import read_responses as read_responses
    from mirtbayes.data.responses import Finding as Finding
    from mirtbayes.data.responses import Responses as Responses
    from mirtbayes.dimensionality.checks import PredictiveCheck as PredictiveCheck
    from mirtbayes.dimensionality.scores.advice import ScoreAdvice as ScoreAdvice
    from mirtbayes.dimensionality.speededness import Speededness as Speededness
    from mirtbayes.dimensionality.splitting import SplitSample as SplitSample
    from mirtbayes.families.base import Compensatory as Compensatory
    from mirtbayes.families.base import Family as Family
    from mirtbayes.families.base import Parameter as Parameter
    from mirtbayes.families.builtin import Confirmatory as Confirmatory
    from mirtbayes.families.steps import Steps as Steps
    from mirtbayes.fit_statistics.overall import Goodness as Goodness
    from mirtbayes.report import plot as plot
    from mirtbayes.studies.summaries import Study as Study

    __version__: str
else:
    _HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
    __all__ = sorted([*_HOME_OF, "plot"])

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name == "plot":
            return import_module("mirtbayes.report.plot")
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"mirtbayes.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
