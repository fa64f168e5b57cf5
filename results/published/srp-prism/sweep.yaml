# SRP-PRISM against SRP, PRISM and its ablations, with few and ambiguous labels, each at its defaults.
shots: 5
noise: 0.3
seeds: 30
methods:
  - srp-prism
  - srp
  - prism
  - {name: srp-prism, label: no-pool, params: {pool: 0}}
  - {name: srp-prism, label: no-feature-view, params: {feature_view: false}}
parts:
  - {datasets: Cora}
  - {datasets: ENZYMES, params: {epochs: 100}}
