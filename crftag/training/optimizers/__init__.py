"""The objective, and the table of optimisers that minimise it.

The optimiser `NAME` is the function `optimize(objective, values, run)` of the module `NAME` here.
It changes `values` in place and yields `Step`s, so that one loop reports on and stops them all.
"""

from typing import NamedTuple


class Optimizer(NamedTuple):
    """passes: the default limit on passes over the corpus.
    vectors: how many vectors the size of the weights it holds at once.
    penalized: it takes the L1 and L2 penalties.
    converges: it stops by itself at the minimum, wherever it starts.
    distributed: it needs only the objective, so the corpus can be on a cluster.
    """

    passes: int
    vectors: int
    penalized: bool = True
    converges: bool = False
    distributed: bool = False


OPTIMIZERS = {
    "lbfgs": Optimizer(passes=2000, vectors=19, converges=True, distributed=True),
    "sgd": Optimizer(passes=50, vectors=7),
    "perceptron": Optimizer(passes=20, vectors=6, penalized=False),
    "pa": Optimizer(passes=20, vectors=8, penalized=False),
    "arow": Optimizer(passes=20, vectors=9, penalized=False),
}
UNPENALIZED = tuple(name for name, optimizer in OPTIMIZERS.items() if not optimizer.penalized)
LBFGS_HISTORY = 4  # the default number of corrections
