# A search over SRP's bottleneck and PCA dimension on Cora, compared with its defaults.
datasets: Cora
methods:
  - srp
  - {name: srp, label: srp-defaults, params: {bottleneck: 32, pca_dim: 16}}
encoders: published-graphcl
shots: 5
seeds: 5
search: {trials: 8, only: [bottleneck, pca_dim]}
