"""A recall as text for people, and as a dict for programs."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import __version__
from .._base.text import counted, finite, percent_interval
from .form import flattened

if TYPE_CHECKING:
    from .result import Recall

_LISTED_CUES = 20


def as_lines(recall: "Recall", expected: ArrayLike | None) -> dict[str, str]:
    """The facts of the report, each under its heading."""
    settings = recall.settings
    lines = {"Memory": f"{len(recall.patterns):,} x {recall.form.size:,} neurons, {recall.storage} rule"}
    if recall.stopped:
        lines["Stopped early"] = f"{recall.stopped}: the first {counted(len(recall), 'cue')} finished"
    for cue in range(min(len(recall), _LISTED_CUES)):
        lines[f"Cue {cue + 1}"] = _outcome(recall, cue)
    if len(recall) > _LISTED_CUES:
        lines["..."] = f"{len(recall):,} cues in all"
    if len(recall):
        for name, share in recall.rates.items():
            lines[name.capitalize()] = percent_interval(*share)
        rate = recall.failure_rate(expected)
        missed = "in no stored pattern" if expected is None else "elsewhere than in their own pattern"
        lines["Failure rate"] = f"{percent_interval(rate.estimate, rate.low, rate.high)} of cues end {missed}"
    if recall.better_rule:
        lines["Advice"] = (
            f"most cues end in spurious states: the {recall.better_rule} rule, with ±1 units, "
            "would hold these patterns"
        )
    length = "until stable" if settings.updates is None else counted(settings.updates, "update")
    length = length if settings.sweeps is None else counted(settings.sweeps, "sweep")
    lines["Run"] = f"{length}, {settings.rule} rule, {settings.order} order, seed {recall.seed}"
    return lines


def _outcome(recall: "Recall", cue: int) -> str:
    """Where one cue ended."""
    name = "" if recall.cue_names is None else f"{recall.cue_names[cue]}, "
    nearest = "nearest to " * (recall.outcome[cue] == "spurious") + recall.name_of_pattern(
        recall.pattern[cue]
    )
    overlap = math.trunc(round(recall.overlap[cue] * 1e4, 6)) / 1e4  # only 1 prints as 1
    moving = "" if recall.stable[cue] else ", not stable"
    return f"{name}{recall.outcome[cue]}: {nearest}, overlap {overlap:g}{moving}"


def as_dict(recall: "Recall", expected: ArrayLike | None, order: str) -> dict[str, Any]:
    """Numbers that are unknown become None."""
    states = flattened(recall.states, order).tolist() if len(recall) else []
    best = recall.overlap.argmax() if len(recall) else None
    settings = ("rule", "order", "sweeps", "updates", "backend")
    facts = {
        "best": None if best is None else float(recall.overlap[best]),
        "solution": None if best is None else states[best],
        "replicas": len(recall),
        "seed": recall.seed,
        "stopped": recall.stopped,
        "failure_rate": asdict(recall.failure_rate(expected)),
        "rates": {name: rate._asdict() for name, rate in recall.rates.items()},
        "states": states,
        **{name: getattr(recall, name).tolist() for name in ("outcome", "pattern", "overlap", "stable")},
        "cue_names": recall.cue_names and list(recall.cue_names),
        "pattern_names": recall.pattern_names and list(recall.pattern_names),
        "better_rule": recall.better_rule,
        "memory": {
            "rule": recall.storage,
            "patterns": len(recall.patterns),
            "shape": list(recall.form.shape),
        },
        "settings": {name: getattr(recall.settings, name) for name in settings},
        "version": __version__,
    }
    return finite(facts)
