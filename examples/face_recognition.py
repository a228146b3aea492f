"""Face recognition: nearest neighbour after LDA on the Grassmannian, and without it.

Usage: python face_recognition.py [FACES.npz], with `images` (count x height x width) and `subject`.
The first half of each subject's images is for training. Without a file, faces are drawn.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import bss


def drawn_faces(rng, n_subjects=20, n_shots=10):
    """Each subject has features of their own; each shot has its own pose, light and noise."""
    y, x = np.mgrid[1:-1:40j, -1:1:32j]
    # The place and size of two eyes, a nose and a mouth.
    usual = [
        [-0.35, 0.3, 0.16, 0.08],
        [0.35, 0.3, 0.16, 0.08],
        [0, 0, 0.08, 0.16],
        [0, -0.45, 0.3, 0.07],
    ]
    images = []
    for features in rng.normal(usual, [0.04, 0.04, 0.02, 0.015], (n_subjects, 4, 4)):
        for dx, dy, side, top in rng.normal(0, [0.02, 0.02, 0.5, 0.3], (n_shots, 4)):
            face = 1.0 * (np.hypot(x / 0.85, y / 0.95) < 1)
            for a, b, width, height in features:
                face -= 0.7 * np.exp(-(((x - a - dx) / width) ** 2) - ((y - b - dy) / height) ** 2)
            images.append(face * (1 + side * x + top * y) + rng.normal(0, 0.05, x.shape))
    return {"images": np.array(images), "subject": np.repeat(range(n_subjects), n_shots)}


faces = np.load(sys.argv[1]) if sys.argv[1:] else drawn_faces(np.random.default_rng(0))
images, subjects = faces["images"], faces["subject"]
X, train = images.reshape(len(images), -1).astype(float), np.zeros(len(images), dtype=bool)
for subject in np.unique(subjects):
    shots = np.flatnonzero(subjects == subject)
    train[shots[: (len(shots) + 1) // 2]] = True

lda = bss.GrassmannLDA()
for name, steps in {"pixels": [], "LDA": [lda]}.items():
    model = make_pipeline(*steps, KNeighborsClassifier(1)).fit(X[train], subjects[train])
    print(f"Nearest neighbour on {name}: {model.score(X[~train], subjects[~train]):.1%} right.")

figure, panels = plt.subplots(2, 8, figsize=(8, 2.9), layout="constrained")
directions = (lda.components_ * X.std(axis=0)).reshape(-1, *images.shape[1:])
for row, pictures in zip(panels, [images[:: max(len(images) // 8, 1)], directions], strict=True):
    plt.setp(row, xticks=[], yticks=[], frame_on=False)
    for panel, picture in zip(row, pictures, strict=False):
        panel.imshow(picture, cmap="grey")
panels[0, 0].set_ylabel("faces")
panels[1, 0].set_ylabel("components")
figure.savefig("face_recognition.png", dpi=80)
