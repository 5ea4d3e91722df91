"""Groups of prompts on one subject, from their sentence vectors alone. No score is read here.

A few *broad* topics divide the prompts among them. A weak subject may be a part of one, or straddle
two, so there are also several hundred overlapping *neighbourhoods*, of all sizes, to search.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

FEWEST_PROMPTS = 30
DIMENSIONS = 96
NEIGHBOURS = 15  # each prompt is moved towards so many others, which steadies it
AROUND_A_CENTRE = 0.07  # the share of the prompts whose mean is a neighbourhood's centre
MOST_CENTRES = 80
SHARES = (0.025, 0.05, 0.075, 0.1, 0.14, 0.2, 0.33)  # of the prompts, in a centre's neighbourhoods
MOST_BROAD = 12


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


@dataclass(frozen=True)
class TopicSpace:
    mean: Vectors
    axes: Vectors
    sample: Vectors
    """The prompts that it was fitted on."""
    broad: Vectors
    centres: Vectors
    reaches: Vectors
    """For each centre and share: the least likeness to the centre in that neighbourhood."""

    def place(self, vectors: Vectors) -> Vectors:
        """From the model's vectors to those that `members` takes."""
        return _steadied(unit((vectors - self.mean) @ self.axes), self.sample)

    def members(self, placed: Vectors) -> NDArray[np.bool_]:
        """A row for each broad topic and then for each neighbourhood; a column for each prompt."""
        nearest = (self.broad @ placed.T).argmax(axis=0)
        within = (self.centres @ placed.T)[:, None, :] >= self.reaches[:, :, None]
        broad = nearest == np.arange(len(self.broad))[:, None]
        return np.vstack([broad, within.reshape(self.reaches.size, len(placed))])


def fit(vectors: Vectors) -> TopicSpace:
    """Time and memory grow with the square of the prompts, so give it a sample."""
    from scipy.cluster.hierarchy import fcluster, linkage

    mean = vectors.mean(axis=0)
    axes = np.linalg.eigh((vectors - mean).T @ (vectors - mean))[1][:, -DIMENSIONS:]
    sample = unit((vectors - mean) @ axes)
    placed = _steadied(sample, sample)
    count = int(np.clip(np.sqrt(len(sample)) / 3, 3, MOST_BROAD))
    labels = fcluster(linkage(placed, "ward"), count, "maxclust")
    broad = unit(np.array([placed[labels == label].mean(axis=0) for label in np.unique(labels)]))
    near = _mean_of_nearest(placed, sample, max(round(AROUND_A_CENTRE * len(sample)), 5))
    # Every prompt suggests a centre. Most are nearly the same, so they are merged.
    labels = fcluster(linkage(near, "ward"), MOST_CENTRES, "maxclust")
    centres = unit(np.array([near[labels == label].mean(axis=0) for label in np.unique(labels)]))
    reaches = np.quantile(centres @ placed.T, 1 - np.array(SHARES), axis=1).T
    return TopicSpace(mean, axes, sample, broad, centres, reaches.astype(np.float32))


def _steadied(vectors: Vectors, sample: Vectors) -> Vectors:
    neighbours = min(NEIGHBOURS, len(sample) // 10)
    return unit(vectors + _mean_of_nearest(vectors, sample, neighbours))


def _mean_of_nearest(vectors: Vectors, sample: Vectors, count: int) -> Vectors:
    likeness = vectors @ sample.T
    least = np.partition(likeness, -count, axis=1)[:, [-count]]
    return unit((likeness >= least).astype(np.float32) @ sample)
