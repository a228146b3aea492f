"""Mix four signals, separate them blindly, and compare the result with the truth."""

import bss
from bss.report import plot_convergence, plot_gain, plot_sources

X, sources, mixing = bss.simulate.mixture(
    ["sine", "square", "laplace", "exponential"], 3000, seed=1
)

fits = [bss.ICA(method=method).fit(X) for method in ("fastica", "anica", "natural-gradient")]
for fit in fits:
    amari = bss.metrics.amari_index(fit.components_, mixing)
    print(f"{fit.method:17} {fit.n_iter_:3} steps, Amari index {amari:.4f}")

best = fits[-1]
print("SIR in dB, true:     ", sorted(bss.metrics.sir(best.components_, mixing).round().tolist()))
print("SIR in dB, estimated:", sorted(best.sir_.round().tolist()))

plot_sources(X[:500], names=[f"channel {k}" for k in range(4)]).savefig("channels.png")
plot_sources(best.transform(X)[:500]).savefig("sources.png")
plot_gain(best.components_, mixing).savefig("gain.png")
plot_convergence(fits).savefig("convergence.png")
