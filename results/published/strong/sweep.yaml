# `strong` on the few-shot node tasks of SRP's paper, under the strict protocol, with its ablations.
methods: [strong, smoothed-features]
shots: 5
seeds: 20
parts:
  - datasets: [Cora, CiteSeer]
    methods:
      - strong
      - smoothed-features
      - {name: strong, label: no-smoothing, params: {smoothing: false}}
      - {name: strong, label: no-self-training, params: {self_training: false}}
      - {name: strong, label: no-ridge-vote, params: {ridge_vote: false}}
      - {name: strong, label: no-averaging, params: {averaging: false}}
  # Tests generalization: Cornell, Chameleon and Squirrel were not used to design the method.
  - {datasets: [PubMed, Cornell, Chameleon, Squirrel], seeds: 10}
  - {datasets: digits-knn, noise: 0.3, seeds: 10}
