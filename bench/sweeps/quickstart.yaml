# Four methods on the two datasets that need no download, with exact and with ambiguous labels.
datasets: [digits, digits-knn]
methods: [srp, prism, linear-probe, cc]
encoders:
  - {objective: graphcl, width: 32, layers: 2, label: graphcl, params: {epochs: 5}}
shots: 10
noise: [0, 0.3]
seeds: 3
search: {trials: 2}
params: {epochs: 15, width: 32, lr: 0.01}
