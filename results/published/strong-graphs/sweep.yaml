# `strong` on the tasks of PRISM's paper, under its protocol, with its ablations on ENZYMES.
protocol: prism-paper
methods: strong
seeds: 5
parts:
  - {datasets: ENZYMES, noise: [0.3, 0.5]}
  - {datasets: Letter-high, noise: 0.5}
  - {datasets: COIL-DEL, noise: 0.1}
  - {datasets: COLORS-3, noise: 0.5, params: {epochs: 40, width: 32}}
  - datasets: ENZYMES
    noise: 0.5
    methods:
      - {name: strong, label: no-ridge-prior, params: {ridge_prior: false}}
      - {name: strong, label: no-ridge-vote, params: {ridge_vote: false}}
      - {name: strong, label: no-averaging, params: {averaging: false}}
      - {name: strong, label: no-counts, params: {counts: false}}
