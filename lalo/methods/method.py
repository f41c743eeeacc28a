"""The three methods as the rest of the program sees them, and which one a fit takes."""

from dataclasses import dataclass

from lalo.methods.problem import Problem
from lalo.settings import SETTINGS, Settings

# Where labels may leave their sets, this much is added to η, to hold rows near their candidates.
OUTSIDE_PULL = 0.15
OUTSIDE_PULL_WITH_CONTRAST = 0.3  # a row then no longer holds itself in place
ADDITIONS = ("contrast", "balance", "sharpness", "distractor_penalty", "vote_weight")
WITHOUT_FEATURES = ("allow_outside", "group_rule", "max_iter", "tol")


@dataclass(frozen=True)
class Method:
    """``stages`` explains the stages in a sentence, and ``turns`` marks where later ones begin.

    The settings in ``ignores`` have no effect. A ``transductive`` method can weigh the votes on
    new rows only by fitting those together with the old ones.
    """

    name: str
    stages: str = ""
    turns: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    transductive: bool = False


PAPER = Method("paper")
RECIPE = Method(
    "recipe",
    "Stage 1 is a plain fit that finds what misleads. Stage 2 discounts that, with an objective "
    "of its own.",
    ("stage 2 starts afresh",),
)
CROWD = Method(
    "crowd",
    "Stage 1 uses the votes alone. Stage 2 goes on from there and adds the features.",
    ("the features join",),
    ("solver", "verify", *ADDITIONS),
    transductive=True,
)
METHODS = {method.name: method for method in (PAPER, RECIPE, CROWD)}


def choose_method(problem: Problem, settings: Settings) -> Method:
    is_weighed = settings.evidence == "weighed"
    if (problem.is_voted and is_weighed) or (problem.has_votes and not problem.has_features):
        return CROWD
    has_additions = any(getattr(settings, name) for name in ADDITIONS) or settings.allow_outside
    return RECIPE if has_additions or is_weighed or problem.is_ordered else PAPER


def may_leave(problem: Problem, settings: Settings) -> bool:
    """Whether labels may leave their candidates. A set promises the truth; an answer does not."""
    if settings.allow_outside is not None:
        return bool(settings.allow_outside)
    sizes = problem.listed.sum(axis=1)
    return settings.evidence == "weighed" and (problem.is_voted or bool(sizes.max() == 1))


def settings_used(problem: Problem, settings: Settings) -> set[str]:
    """The names of the settings that can have an effect on this fit."""
    names = {setting.name for setting in SETTINGS} if problem.has_features else {*WITHOUT_FEATURES}
    if problem.groups is None:
        names.remove("group_rule")
    return names.difference(choose_method(problem, settings).ignores)


def outside_pull(settings: Settings) -> float:
    """η, where labels may leave their candidates."""
    extra = OUTSIDE_PULL_WITH_CONTRAST if settings.contrast else OUTSIDE_PULL
    return settings.vote_weight + extra
