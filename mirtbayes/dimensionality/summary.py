"""An assessment on one screen: the verdict, the ladder and what to do next. The report has the rest."""

from collections.abc import Sequence

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality import explanation, verdict
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.wording import fraction, wrap

_MOST_ROWS = 8


def as_text(result: Assessment) -> str:
    sample = explanation.sample_line(result.responses, bool(result.speededness))
    verdict_block = [verdict.headline(result), *verdict.advice_sentences(result), _figures(result)]
    blocks = [
        _lines(verdict_block),
        _subscales(result),
        _lines([f"{sample}. Row k compares k dimensions with k + 1."])
        + f"\n{explanation.formatted_ladder(result).to_string(index=False)}\n"
        + _lines(explanation.explanation(result)),
        _screening(result),
    ]
    return "\n\n".join(filter(None, blocks))


def what_next(result: Assessment, further_steps: Sequence[str]) -> str:
    steps = [*verdict.next_steps(result), *further_steps]
    return _lines(["Next", *(f"- {step}" for step in steps)]) if steps else ""


def _lines(sentences: Sequence[str]) -> str:
    return "\n".join(wrap(sentence) for sentence in sentences if sentence)


def _figures(result: Assessment) -> str:
    sentences = verdict.reliability_sentences(result)
    if 0 < len(result.testlets) <= _MOST_ROWS:
        variances = (f"{name} {fraction(variance)}" for name, variance in result.fit.testlets["variance"].items())
        sentences.append(f"The testlets' variances are: {listed(variances, _MOST_ROWS)}.")
    return " ".join(sentences)


def _subscales(result: Assessment) -> str:
    if result.advice.blueprint is None:
        return ""
    return verdict.formatted_subscores(result).to_string(index=False, max_rows=_MOST_ROWS)


def _screening(result: Assessment) -> str:
    lines = [f"- {finding.message}" for finding in result.findings[:_MOST_ROWS]]
    if len(result.findings) > _MOST_ROWS:
        lines.append(f"- The report has {len(result.findings) - _MOST_ROWS:,} more.")
    return _lines(["Screening", *lines]) if lines else ""
