# SRP-PRISM against its parents and its ablations, with few and ambiguous labels, each at its defaults.
shots: 5
noise: 0.3
seeds: 30
parts:
  - {datasets: Cora, methods: &compared [srp-prism, srp, prism, {name: srp-prism, label: no-pool, params: {pool: 0}}]}
  - {datasets: ENZYMES, methods: *compared, params: {epochs: 100}}
  - datasets: Cora
    methods:
      - {name: srp-prism, label: no-feature-view, params: {feature_view: false}}
      - {name: srp-prism, label: no-propagation, params: {propagation: false}}
