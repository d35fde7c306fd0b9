"""What a search did, as plain data for the report."""

from collections import Counter

from evo.core.types import Json
from evo.fitness.outcome import Failure
from evo.fitness.pipeline.child import KILLS
from evo.fitness.pipeline.fitness import Finished, finished
from evo.methods.pipeline.choice import Blend
from evo.methods.pipeline.evolution import Evolution


def describe(evolution: Evolution, blend: Blend) -> Json:
    """Every figure here comes from the folds that chose the model, and so is apparent."""
    search = evolution.search
    done = finished(search.known)
    failures = [
        {"pipeline": str(recipe), "reason": each.reason, "detail": each.detail}
        for recipe, each in search.known.items()
        if isinstance(each, Failure)
    ]
    kills = Counter(each["reason"] for each in failures if each["reason"] in KILLS)
    names = ["score"] if evolution.fitness.by_merit else ["sensitivity", "specificity"]
    front, shares = search.front, blend.shares.tolist()
    members = list(zip(blend.members, shares, strict=True))
    return {
        "evaluations": len(search.known),
        "outraced": len(search.known) - len(done) - len(failures),
        "refined": len(evolution.refined),
        "failures": failures,
        "repeatable": not kills and not evolution.settings.search.max_seconds,
        "stopped": search.stopped or "seconds",
        "scoring": evolution.settings.selection.scoring or "roc_auc",
        "logbook": list(search.logbook),
        "pareto": [_row(each, names) for each in done if each.recipe in front],
        "members": [_row(each, names) | {"share": share} for each, share in members],
        # The part that is also kept for each outer fold.
        "brief": {
            "winners": {each.recipe.classifier.name: share for each, share in members},
            "kills": dict(kills),
        },
    }


def _row(candidate: Finished, names: list[str]) -> Json:
    evaluation = candidate.evaluation
    return {
        "pipeline": str(candidate.recipe),
        "recipe": candidate.recipe.encode(),
        "markers": round(evaluation.extra["markers"]),
        "merit": evaluation.merit,
        **dict(zip([*names, "complexity"], evaluation.objectives, strict=True)),
    }
