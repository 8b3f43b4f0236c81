"""The constants of each stage of the self-tuning fit. docs/method.md says what they do."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Resolution:
    """The knots of a feature's axes, the ends included."""

    rows_per_knot: float = 4
    least: int = 8
    most: int = 256
    #: Rows that must serve many features cannot resolve fine detail in any.
    features_per_row_of_a_knot: float = 10
    #: A constrained fit costs the square of its knots, and has no use for so many.
    most_monotone: int = 48


@dataclass(frozen=True)
class Boosting:
    #: Of the merit threshold, in each round.
    decay: float = 0.6
    #: While merits are so many times that of noise, nothing can overfit, and they sink faster.
    clear_merit: float = 20
    #: Above 1, a flexible learner must gain more than its share.
    parsimony: float = 1.0
    patience: int = 3
    least_progress: float = 1e-4
    most_active: int = 48
    most_rounds: int = 400
    #: With few rows, the best of several correlated learners is luck, so they share steps, by a
    #: ridge of `sharing_rows` / rows.
    sharing_rows: float = 250
    most_sharing: float = 4
    #: Classes count as separated once the summed training loss is below this.
    separated_risk: float = 1.0


@dataclass(frozen=True)
class Finishing:
    #: In units of the log marginal likelihood.
    bend_cost: float = 1.0
    roughness_cost: float = 3.0
    break_cost: float = 1.5
    least_evidence: float = 0.2
    most_breaks: int = 6
    least_rows: float = 10
    #: Penalties are chosen so often, and in a second finish, which starts close.
    tunings: int = 3
    tunings_again: int = 2
    steps_between: int = 2
    most_steps: int = 12
    most_active: int = 64
    tolerance: float = 0.3
    #: The boosted curves stay if held-out rows prefer them by so many standard errors. Far rows
    #: inflate an error, so they stay too if they gain more than some log likelihood: a little for
    #: each row, and a sum that small tables get only in part.
    benefit_of_doubt: float = 2.5
    doubt_per_row: float = 0.002
    doubt: float = 8
    doubt_rows: float = 400
    #: Nor may the finish lose this much for each training row, beyond what the boosting overfitted.
    astray: float = 0.1
    #: With more features than this for each row, only those that boosting selected are offered.
    features_per_row: float = 0.05
    #: In the end, detail below this share of what noise gives one degree of freedom is taken off
    #: a curve, if no more than `most_calming` such degrees change in it. The details of correlated
    #: features add up, so many curves share `all_faint`.
    faint: float = 0.03
    all_faint: float = 0.3
    most_calming: float = 2
    #: On a scale of logs or log odds, the curvature holds only this far.
    most_shift: float = 0.5


@dataclass(frozen=True)
class Ridge:
    #: It is tried on so many numbers, if half have this correlation with another.
    least_columns: int = 20
    least_correlation: float = 0.7
    #: It takes `most_work` / columns² of the rows, and at least so many.
    most_work: float = 4e8
    least_rows: int = 1000
    #: Curves are added to it unless it lags curves alone by this share of their held-out risk, or
    #: of their gain if that is less.
    most_lag: float = 0.1
    #: It has a term for every column, so it must gain so many standard errors.
    least_gain: float = 1


@dataclass(frozen=True)
class Products:
    """Pairs, or triples."""

    dfs: tuple[float, ...]
    screening_dfs: tuple[float, ...]
    screening_knots: int
    most_coefficients: int
    most: int
    rows_for_each: float
    least_rows: int = 0


@dataclass(frozen=True)
class Grids:
    """The cells along a side. A pair's grid divides a triple's, so it can take any part of one."""

    #: A triple has this share of the cube root of the rows as knots, within these bounds.
    triple_share: float = 0.4
    least_knots: int = 3
    most_knots: int = 8
    #: A pair divides each of those cells into so many.
    division: int = 2
    #: Pairs that are tried alone have a fine grid. Of many, the `most_fine` strongest get it later,
    #: and the `most_finest` of those the finest.
    fine_division: int = 4
    finest_division: int = 6
    most_fine: int = 8
    most_finest: int = 2
    #: The knots of both stay under this share of the square root of the rows.
    root_share: float = 0.42


@dataclass(frozen=True)
class Interacting:
    pairs: Products = Products(
        dfs=(12, 48, 192),
        screening_dfs=(6, 20),
        screening_knots=7,
        most_coefficients=20_000,
        most=72,
        rows_for_each=10,
    )
    triples: Products = Products(
        dfs=(30, 120),
        screening_dfs=(24,),
        screening_knots=4,
        most_coefficients=800,
        most=30,
        rows_for_each=100,
        least_rows=500,
    )
    grids: Grids = Grids()
    boosting: Boosting = Boosting(decay=0.55, patience=2, least_progress=3e-3)
    #: All pairs of the leading features are screened on a grid, and others by their lines alone.
    least_leading: int = 16
    most_leading: int = 30
    rows_per_leading: float = 40
    most_by_lines: int = 1000
    #: Of those, each fold looks at the best on all rows.
    shortlist: int = 256
    #: The squared values, summed over rows, that a function of a product needs to count as seen.
    least_support: float = 1
    #: Were its features independent, so many rows would have both off their commonest values.
    least_rows_together: float = 5
    #: So many triples are screened for each that may be taken.
    triples_screened: int = 2
    #: How far below the highest normal score that noise would give a pair still gets a trial.
    leniency: float = 0.5
    #: A trial of many is dear. It needs a score this far above that, or a crowd that stand out.
    clearly: float = 1
    crowd: int = 8
    #: On fewer rows tests are weak and trials cheap, so the leniency holds for that trial too.
    few_rows: int = 1000
    #: If no more pairs than this stand out, they are tried alone first.
    few: int = 6
    #: A pair under this share of the highest score may only echo that one, by correlated features.
    echo: float = 0.5
    #: In standard errors: the held-out gain that interactions need, and the loss that is borne to
    #: have fewer.
    least_gain: float = 1.6
    pruning: float = 0.5
    #: The best of many candidates gains up to this much log likelihood by luck, even held out.
    least_likelihood: float = 4
    #: A gain below this share of what all interactions gain does not count.
    least_share: float = 0.01
    pruning_step: float = 0.75
    #: The share of the main effects that is given back for interactions to compete for, at most.
    give_back: float = 0.5
    #: That is reached when held-out rows miss this share of the drop in training risk.
    full_overfit: float = 0.1


@dataclass(frozen=True)
class Options:
    resolution: Resolution = Resolution()
    boosting: Boosting = Boosting(decay=0.5, parsimony=1.3, patience=2, least_progress=1e-3)
    #: On few rows boosted curves often stay, and small steps cost little.
    on_few_rows: Boosting = Boosting(decay=0.75, parsimony=1.3, patience=5, least_progress=1e-3)
    few_rows: int = 5000
    finishing: Finishing = Finishing()
    ridge: Ridge = Ridge()
    interacting: Interacting = Interacting()
    #: The rows that tell how directions overlap, and those that screen and compare.
    sketch_rows: int = 2048
    judging_rows: int = 30_000
    #: The points of boosting's path that a model's history keeps.
    checkpoints: int = 4
    #: Beyond its range, the effect of a time is its mean over this last share of it.
    recent_share: float = 0.1
    #: A target is far if it lies so many times as far out as the one that this share of the rows,
    #: or this many, reach. Far targets are tempered if the fit gains fewer standard errors.
    far_ratio: float = 3
    far_share: float = 0.01
    far_rank: int = 5
    clear_gain: float = 2
    #: A fit that leaves this share of the held-out risk is exact, and more would fit rounding.
    exact_share: float = 1e-8


DEFAULTS = Options()
