"""Bounds for statistical tests. Each follows from the number of samples, so that chance alone fails no test."""

import math

# A normal variable is this far from its mean once in 1.7 million times.
DEVIATIONS = 5


def share_margin(share, samples):
    """How far from the true `share` the share among so many independent samples may be."""
    return DEVIATIONS * math.sqrt(share * (1 - share) / samples)


def samples_to_see(share):
    """So many samples hold one of a stack with this true share, except once in a million times."""
    return math.ceil(math.log(1e-6) / math.log1p(-share))
