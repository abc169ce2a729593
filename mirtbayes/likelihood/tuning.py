"""Every constant of the integration and the optimiser that was set by experiment rather than derived.

They trade time against error, and none decides a result alone: each fit is confirmed by a finer rule. The bounds are
calibrated on fits made with these values, so run the studies ``validation`` and ``wide_validation`` after changing
one.
"""

import math

# Levels. Level 0 is for rough fits, and each further one cuts the error several times over.
POINTS_BY_LEVEL = (128, 512, 2048, 8192, 32768)  # around each person
TOP_LEVEL = len(POINTS_BY_LEVEL) - 1
USUAL_SIZE = 2000  # persons, at which the figures below hold; errors grow as the root of N

# The shared lattice
RESOLUTION, RESOLUTION_GROWTH = 0.53, 1.2  # nodes per posterior SD at level 0, and their factor for each level
PERSONS_OUTSIDE, OUTSIDE_SHRINKAGE = 10, 15  # the prior mass beyond the radius, in persons, and its divisor
OUTLIER_LEVEL, OUTLIER_REACH = 2, 0.7  # real persons stray further than normal ones: each level above adds this radius
FEWEST_NODES = 192  # a coarser lattice saves nothing
MOST_LOGITS = 2.3  # that any item may move over one posterior SD
LARGEST_TABLE = 50_000_000  # nodes times rows
CACHED_TABLE = 8_000_000  # a larger one leaves the processor's cache, and a node costs several times more

# The nodes of a testlet's own ability
TESTLET_RESOLUTION, TESTLET_GROWTH = 0.62, 1.15  # as for the lattice
TESTLET_LOGITS = 2.6  # that the steepest item may move between two nodes at level 0
TESTLET_RADIUS, TESTLET_RADIUS_STEP = 3.6, 0.5

# Measured nanoseconds a person, and how much dearer the lattice may be and still be taken, as the surer rule
NODE_COST, POINT_COST, ANSWER_COST = 0.04, 0.7, 50
TABLE_COST = 12  # of one row of a lattice's table, against one addition
TESTLET_NODE_COST = 0.6  # of one node of a testlet, against a whole answer
LATTICE_FAVOUR, LATTICE_FAVOUR_WITH_GUESSING = 2.5, 6
LATTICE_FAVOUR_WITH_RATINGS = 0.7  # their posteriors are rounder, and some raters stray far outside a lattice

# Points around each person
MOST_PILOTS, PILOT_TILES, MIRRORS = 4, 2, 3
LAPLACE_WORTH = 8.0  # in effective points, against a pilot's moments
HEAVIEST = 8.0  # a point's weight, in means of the others times the root of their number
USUAL_UNEVENNESS, UNEVENNESS_PER_DIM = 1.4, 0.2  # points over effective points; above it a person gets more
EVEN, EVEN_PER_DIM = 1.1, 0.03  # below this the first guess at a posterior needs no correction
NEARLY_NORMAL, NORMAL_SAVING = 30, 4  # answers for each dimension from which posteriors are, and the points' divisor
NEARLY_NORMAL_WITH_GUESSING = 150
FEWEST_TO_OUTWEIGH, ITEMS_TO_OUTWEIGH = 100, 0.25  # items, and items a person, whose priors outweigh the persons'
ANSWERS_FOR_ONE_PERSON = 8  # times the persons; with more, one person's residuals outweigh everyone's noise
LONGEST_SUM = 2000  # answers; a lattice adds more than this too roughly in single precision
TAILS, TAILS_WITH_GUESSING, FAR_TAILS = 0.03, 0.12, 0.25  # the cubic term that stretches the points
FAR_ANSWERS, FAR_POINTS, FAR_DIMS = 80, 8192, 6  # far tails are for long tests, on rules that can afford them

# The optimiser
STEPS_PER_ROUND, MOST_ROUNDS = 12, 60
REDESIGN_AT = 1.2  # the growth in precision that calls for a new rule
FREE_DESIGNS = 4  # of one level's rules; later ones keep all the resolution of the one before
ROUGH_GAIN, FINAL_GAIN = 2e-3, 1e-3  # log density still expected when a search stops
USUAL_PARAMETERS = 100  # a larger model may leave as much for each parameter
ROUGH_CREEP = 0.002  # for each item: a rough search that gains less in a round has settled
ONE_PERSON_CREEP = 0.1  # the same with very few persons, where slower gains come from fitting one of them
ONE_DIMENSION_STRICTNESS = 30  # steps are cheap there, and the estimates are compared with other programs'
LATTICE_NOISE, POINTS_NOISE = 0.005, 200  # how far the value may fall in an uphill step; the latter over the points
ROUGH_ERROR = 8  # of a rough log-likelihood, at most
SHARE_OF_MARGIN, MOST_SLACK = 0.1, 10  # the error that a clear decision can bear, and its limit in allowed errors
RESTART_SCALE = 0.3  # of the new axis, when a model has ended below the one nested in it


def allowed_error(n_dims: int, size: float) -> float:
    """Between successive rules. The finer one, which is reported, is several times closer to the truth."""
    by_dims = (0.05, 0.15, 0.3, 0.3, 0.3, 1.0)
    return by_dims[min(n_dims, len(by_dims)) - 1] * max(1.0, math.sqrt(size / 5000))
