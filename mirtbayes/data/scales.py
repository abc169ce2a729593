"""The scale of each ordered item, and the numbers that can't belong to it."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count, pairwise

from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.responses import RIGHT_OR_WRONG, Scale

type Tally = Mapping[float, int]  # the number of persons with each score
type Span = tuple[float, float]  # the lowest score and the highest

_USUAL_CODE = re.compile(r"[6-9]|9+[5-9]|66+|77+|88+")
_COVARIATE_NAME = re.compile(
    r"(it|id)?(sex|gender|age|educ|education|country|cntry|book|booklet|form|group|grade|school|class|wave|year"
    r"|girl|boy|female|male|treatment|race|ethnicity|region|language|ses|income|weight"
    r"|total|sum|score|(total|sum|raw)[ _.]?score)"
)
ROUNDING = 0.007  # of a third that is typed with two decimals
_PARTS_OF_A_POINT = (1, 2, 3, 4, 5, 6, 8, 10)
_WELL_USED = 10  # persons in a category, past which two empty ones beside it are no accident


def off_scale(tallies: Mapping[str, Tally]) -> dict[str, set[float]]:
    """For each item that has any, the numbers that stand apart from its scale, such as a 9 after 1 to 5."""
    n_items_with = Counter(score for tally in tallies.values() for score in tally)
    common = {score for score, n_items in n_items_with.items() if 3 * n_items >= len(tallies)}
    step = _step(sorted(n_items_with))
    found = {}
    for item, tally in tallies.items():
        strays = {score for score in tally if score < 0 and not _is_bipolar(score, n_items_with)}
        strays |= {score for score in tally if not _is_part_of_a_point(score)}
        scores = sorted(set(tally) - strays)
        strays.update(score for score in scores if score >= (MAX_CATEGORIES + 1) * step)
        for below, above in pairwise(scores):
            if _is_break(below, above, tally, step, common, set(n_items_with)):
                strays.update(score for score in scores if score >= above)
        if len(scores) == 1 and _is_usual_code(scores[0]) and scores[0] - step not in common:
            strays.update(scores)
        if strays:
            found[item] = strays
    return found


def _step(scores: list[float]) -> float:
    """1, unless all scores go in larger steps, as 0, 5, 10 do."""
    if len(scores) < 3:
        return 1
    return max(1, min(above - below for below, above in pairwise(scores)))


def _is_bipolar(negative: float, used: Mapping[float, int]) -> bool:
    """A scale such as -3 to 3 reaches about as far down as up. -1 and -2 beside 1 to 5 are codes."""
    joins_up = {-2, -1, *range(int(max(negative, -MAX_CATEGORIES)), 0)} <= set(used)
    highest = max((score for score in used if not _is_usual_code(score)), default=0)
    lowest = next(score for score in count(-1, -1) if score - 1 not in used)
    return joins_up and highest <= -lowest + (1 if 0 in used else 0)


def _is_part_of_a_point(score: float) -> bool:
    """Halves, thirds and the like, as opposed to an imputed mean."""
    return any(abs(score - round(score * parts) / parts) < ROUNDING for parts in _PARTS_OF_A_POINT)


def _is_usual_code(score: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(f"{score:g}"))


def _is_break(below: float, above: float, tally: Tally, step: float, common: set[float], used: set[float]) -> bool:
    """Whether the scale ends at `below`, or the item only has categories that nobody used.

    `common` holds the scores that many items have, and `used` those that any has.
    """
    n_unused = (above - below) / step - 1
    if n_unused <= 0:
        return False
    unused = {below + step * number for number in range(1, int(min(n_unused, MAX_CATEGORIES)) + 1)}
    if unused <= used and tally[below] < _WELL_USED:
        return False  # a thin stretch of a scale that other items fill
    if not _is_usual_code(above) or (above < 10 and 10 in tally):
        return n_unused > 2 and not unused <= common
    return n_unused > 2 or not unused <= common


def likely_covariates(tallies: Mapping[str, Tally]) -> list[str]:
    """Columns of small numbers that are named as covariates are, or unlike the rest in both name and range."""
    spans = _spans(tallies)
    shared = _shared_spans(spans)
    stems = Counter(map(_stem, tallies))
    items_are_numbered = 2 * sum(n_items for n_items in stems.values() if n_items > 1) > len(tallies)
    found = []
    for item, span in spans.items():
        stands_out = stems[_stem(item)] == 1 and span not in shared
        odd_range = span == (1, 2) or (items_are_numbered and span[0] >= 1)
        if named_like_a_covariate(item) or (stands_out and odd_range and len(tallies) > 2):
            found.append(item)
    return found


def named_like_a_covariate(name: str) -> bool:
    return bool(_COVARIATE_NAME.fullmatch(name.casefold()))


def _stem(name: str) -> str:
    return re.split(r"[\d_]", name.casefold())[0]


def _spans(tallies: Mapping[str, Tally]) -> dict[str, Span]:
    """Of the items that aren't right or wrong."""
    scores = set().union(*tallies.values())
    are_ratings = 0 not in scores and len(scores) > 1  # then a column of 1s is one of lowest ratings
    return {
        item: (min(tally), max(tally))
        for item, tally in tallies.items()
        if tally and (are_ratings or not set(tally) <= {0, 1})
    }


def _shared_spans(spans: Mapping[str, Span]) -> set[Span]:
    """Those that enough items show to be a scale of their own."""
    counts = Counter(spans.values())
    return {span for span, n_items in counts.items() if n_items >= 3 and 5 * n_items >= len(spans)}


def find_scales(tallies: Mapping[str, Tally], stated: Mapping[str, Span], reverse: frozenset[str]) -> dict[str, Scale]:
    """Each item's scores in order."""
    spans = _full_spans(_spans(tallies))
    step = _step(sorted(set().union(*tallies.values())))
    scales: dict[str, Scale] = dict.fromkeys(tallies, RIGHT_OR_WRONG)
    spans |= stated
    for item in tallies.keys() & spans.keys():
        low, high = spans[item]
        if low == 0 and item not in reverse and item not in stated:
            high = max(1, *tallies[item])  # partial-credit items differ in their points
        whole_steps = {low + step * number for number in range(int((high - low) / step) + 1)}
        scores = sorted({*whole_steps, high, *tallies[item]})
        scales[item] = tuple(int(score) if score == int(score) else score for score in scores)
    return scales


def _full_spans(spans: Mapping[str, Span]) -> dict[str, Span]:
    """Where nobody used an end of an item's scale, its fellow items show that end."""
    if not spans:
        return {}
    spans = {item: (0 if 0 < low < 1 else low, max(1, high)) for item, (low, high) in spans.items()}
    widest = min(low for low, _ in spans.values()), max(high for _, high in spans.values())
    candidates = sorted({widest, *_shared_spans(spans)}, key=lambda span: (span[1] - span[0], span))
    by_stem = {(_stem(item), span) for item, span in spans.items()}
    full = {}
    for item, span in spans.items():
        around = [wider for wider in candidates if wider[0] <= span[0] and span[1] <= wider[1]]
        full[item] = around[0]
        for low, high in around[1:]:
            # Several items named alike may all lack the same end.
            one_more = high - low == full[item][1] - full[item][0] + 1
            if one_more and (_stem(item), (low, high)) in by_stem:
                full[item] = low, high
    return full


def turned_round(scale: Scale) -> Scale:
    """The scale of lowest + highest - score."""
    return tuple(round(scale[0] + scale[-1] - score, 10) for score in reversed(scale))
