"""Clustering of time series by their subspaces in delay space, beside k-means on their samples.

Usage: python series_clustering.py [SERIES.npz CLUSTERS], with `series` as series x samples, or
series x samples x channels. Without a file, noisy sinusoids of three frequencies are drawn.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import bss

if sys.argv[1:]:
    series, k, truth = np.load(sys.argv[1])["series"], int(sys.argv[2]), None
else:
    rng, k, truth = np.random.default_rng(0), 3, np.repeat([0.05, 0.08, 0.11], 20)
    waves = np.sin(2 * np.pi * (truth[:, None] * np.arange(300) + rng.random((60, 1))))
    series = rng.uniform(0.5, 2, (60, 1)) * rng.normal(waves, 1)

model = bss.DelayClustering(k).fit(series)
print(f"{model.n_delays_} delays, rank {model.rank_}; cluster sizes {np.bincount(model.labels_)}.")
if truth is not None:
    raw = KMeans(k, n_init=10, random_state=0).fit_predict(series)
    for name, labels in {"subspaces": model.labels_, "samples": raw}.items():
        print(
            f"Adjusted Rand index from {name}: {adjusted_rand_score(truth.astype(str), labels):.2f}"
        )

figure, (traces, chart) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
distances = model.transform(series)
places = PCA(2).fit_transform(distances)
for label, typical in enumerate(np.atleast_3d(series)[distances.argmin(axis=0), :150, 0]):
    traces.plot((typical - typical.mean()) / (np.ptp(typical) or 1) + label, linewidth=1)
    chart.plot(*places[model.labels_ == label].T, "o", alpha=0.7)
traces.set(
    title="The series nearest each centre", xlabel="sample", ylabel="cluster", yticks=range(k)
)
chart.set(title="Distances to the centres, in their first two axes", xticks=[], yticks=[])
figure.savefig("series_clustering.png", dpi=80)
