"""From a fitted model to the scores to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.scores.added_value import Judge, Judged, Part, general_loadings
from mirtbayes.dimensionality.scores.optimism import in_a_new_sample
from mirtbayes.dimensionality.scores.parts import Factors, directions
from mirtbayes.families.true_scores import ScoreMoments
from mirtbayes.inference.model.specification import Specification

type Names = tuple[str, ...]

_SURELY_REVERSED = -3  # standard errors
_N_LEADING = 5
_SUBSCORE_COLUMNS = {"n_items": int, "reliability": float, "added_value": float, "report": bool}


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The user's own subscales, beside what the answers show."""

    items: dict[str, Names]
    correlations: pd.DataFrame  # of their true scores
    agreement: float  # the adjusted Rand index with the dimensions found; NaN if there is only one
    is_advised: bool  # the scores to report are made of these subscales


@dataclass(frozen=True, eq=False)
class ScoreAdvice:
    """The scores to report.

    Attributes
    ----------
    n_scores, scores, reliabilities
        How many, and by name each one's items and reliability. A single score is named ``"total"``.
    subscores
        As `Result.subscores`.
    reliability, reliability_ignoring_testlets, omega_h, ecv
        Of the total, with any reversed items turned round.
    reversed_items
        Those that run against the rest of their score.
    minor
        The leading items of each dimension without a score.
    close_call
        An added value on which the answer turns is within a standard error of 1.1.
    blueprint
        The user's subscales: their ``items``, their ``correlations``, and their ``agreement`` with the dimensions.
    follows_rotation
        Each score is a factor of the exploratory model with `n_scores` dimensions.
    rule
        ``"added value"``, or ``"rlr"`` in a result that 0.1.0 saved, which has nothing but `n_scores`.
    """

    n_scores: int
    scores: dict[str, Names] = field(default_factory=dict)
    reliabilities: dict[str, float] = field(default_factory=dict)
    subscores: pd.DataFrame = field(default_factory=lambda: subscore_frame({}))
    reliability: float = np.nan
    reliability_ignoring_testlets: float = np.nan
    omega_h: float = np.nan
    ecv: float = np.nan
    reversed_items: Names = ()
    minor: tuple[Names, ...] = ()
    close_call: bool = False
    blueprint: Blueprint | None = None
    follows_rotation: bool = True
    rule: str = "added value"


def advise(
    spec: Specification, solutions: Sequence[Factors], subscales: Mapping[str, Sequence[str]] | None = None
) -> ScoreAdvice:
    """`solutions` rise in dimension. The last with a simple structure is the model by which parts are judged.

    The parts come from the first that has as many as any: a further dimension that makes no part only blurs them.
    """
    responses, simple = spec.responses, [solution for solution in solutions if solution.is_simple]
    factors = simple[-1]
    fitted = ScoreMoments.of(factors.curves, responses)
    moments = in_a_new_sample(fitted, responses, factors)
    parts = max((solution.parts(Judge(moments, spec)) for solution in simple), key=len)
    signs = directions(moments, parts)
    judge = Judge(moments.turned(signs), spec)

    general = general_loadings(judge.moments, parts)
    covariance, reliability = judge.moments.between(parts), judge.moments.reliability()
    general_share = min((general @ np.sqrt(np.diag(covariance))) ** 2 / covariance.sum(), 1)
    explained = sum(loading**2 * factors.broad[part].sum() for loading, part in zip(general, parts))
    kept, close_call = judge.merge(parts, may_total=general_share >= 0.5)
    kept.sort(key=lambda each: each.part[0])
    scores = {str(number): each for number, each in enumerate(kept, 1)}
    # Where the total is all there is to report, the table shows the parts that fell short.
    shown = kept
    if len(kept) == 1:
        shown = judge.judge(sorted(parts, key=min)) if len(parts) > 1 else []
    table = _subscores({str(number): each for number, each in enumerate(shown, 1)}, kept)

    blueprint = None
    if subscales:
        own = {name: pd.Index(responses.items).get_indexer(items) for name, items in subscales.items()}
        own_judge = Judge(_with_observed_covariances(fitted, spec).turned(signs), spec)
        judged = dict(zip(own, own_judge.judge(list(own.values()))))
        own_kept, own_close_call = own_judge.merge(list(own.values()), may_total=general_share >= 0.5)
        is_advised = len(own_kept) >= max(len(kept), 2)
        if is_advised:
            scores, close_call = {_name_of(each.part, own): each for each in own_kept}, own_close_call
        table = _subscores(judged, own_kept)
        blueprint = Blueprint(
            {name: _names(responses, part) for name, part in own.items()},
            pd.DataFrame(own_judge.moments.correlations(list(own.values())), list(own), list(own)),
            _agreement(list(own.values()), parts, responses.n_items),
            is_advised,
        )
    if len(scores) == 1:
        scores = {"total": kept[0]}
    return ScoreAdvice(
        n_scores=len(scores),
        scores={name: _names(responses, each.part) for name, each in scores.items()},
        reliabilities={name: each.prmse.own for name, each in scores.items()},
        subscores=table,
        reliability=reliability,
        reliability_ignoring_testlets=judge.moments.reliability(counting_testlets=True),
        omega_h=float(general_share * reliability),
        ecv=float(explained / max((factors.broad + factors.narrow).sum(), 1e-12)),
        reversed_items=_reversed(moments, responses, [each.part for each in scores.values()], signs),
        minor=_minor(solutions[-1], [each.part for each in kept], responses),
        close_call=close_call,
        blueprint=blueprint,
    )


def subscore_frame(rows: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), dtype=str, name="part"), list(_SUBSCORE_COLUMNS))
    return table.astype(_SUBSCORE_COLUMNS)


def _subscores(judged: Mapping[str, Judged], reported: Sequence[Judged]) -> pd.DataFrame:
    def row(each: Judged) -> tuple[int, float, float, bool]:
        is_reported = len(reported) > 1 and any(set(each.part) == set(other.part) for other in reported)
        return len(each.part), each.prmse.own, each.prmse.added_value, is_reported

    return subscore_frame({name: row(each) for name, each in judged.items()})


def _names(responses: Responses, part: Part) -> Names:
    return tuple(responses.items[item] for item in np.sort(part))


def _name_of(part: Part, subscales: Mapping[str, Part]) -> str:
    return " + ".join(name for name, own in subscales.items() if np.isin(own, part).all())


def _reversed(moments: ScoreMoments, responses: Responses, scores: list[Part], signs: np.ndarray) -> Names:
    """Items that surely run against most of their score."""
    variances, found = moments.variances, []
    for score in scores:
        own = signs[score] * (np.sign(signs[score].sum()) or signs[score[0]])
        with_score = moments.with_observed(np.bincount(score, own, len(signs))[None])[0, score]
        with_rest, spread = with_score - variances[score] * own, np.sqrt(variances[score] * (with_score @ own))
        found += list(score[(own < 0) & (with_rest / spread * np.sqrt(responses.answered[score]) < _SURELY_REVERSED)])
    return _names(responses, np.unique(np.array(found, int)))


def _minor(factors: Factors, scores: list[Part], responses: Responses) -> tuple[Names, ...]:
    """Each score has the factor that its items load on most. The others are minor."""
    squares = factors.pattern**2
    major = linear_sum_assignment([squares[score].sum(axis=0) for score in scores], maximize=True)[1]
    leading = []
    for size in np.delete(np.abs(factors.pattern), major, axis=1).T:
        order = np.argsort(-size)[:_N_LEADING]
        leading.append(_names(responses, order[size[order] >= size.max() / 2]))
    return tuple(leading)


def _with_observed_covariances(moments: ScoreMoments, spec: Specification) -> ScoreMoments:
    """Between subscales that the ladder couldn't tell apart, the model would claim a correlation of 1.

    Two items' observed covariance is that of their true scores, unless they share a testlet. It takes the model's
    place where most persons answered both.
    """
    responses = spec.responses
    if responses.n_items > MAX_PAIRED_ITEMS or responses.background:  # observed ones would hold the groups' differences
        return moments
    found, spreads = ItemCorrelations.of(responses), np.sqrt(moments.variances)
    in_testlet = moments.testlet.toarray() != 0
    usable = (found.together > responses.size / 2) & ~in_testlet & ~np.eye(responses.n_items, dtype=bool)
    excess = found.matrix * np.outer(spreads, spreads) - moments.loadings @ moments.loadings.T
    return replace(moments, corrections=sparse.csr_array(excess * usable))


def _agreement(subscales: list[Part], found: list[Part], n_items: int) -> float:
    """Over pairs of items, so that subscales may overlap."""
    if len(found) == 1:
        return np.nan
    items = np.arange(n_items)[:: n_items // MAX_PAIRED_ITEMS + 1]
    pairs = np.triu_indices(len(items), 1)

    def together(parts: list[Part]) -> np.ndarray:
        members = np.array([np.isin(items, part) for part in parts], float)
        return (members.T @ members)[pairs] > 0

    one, other = together(subscales), together(found)
    by_chance = one.mean() * other.mean()
    return float(((one & other).mean() - by_chance) / max((one.mean() + other.mean()) / 2 - by_chance, 1e-12))
