# `crossover` at full size, for a cluster.
base: crossover
datasets: [Cora, CiteSeer, PubMed, ENZYMES, NCI1, Letter-high]
shots: [2, 5, 10, 20]
noise: [0, 0.1, 0.3, 0.5]
seeds: 20
search: {trials: 20}
parts:
  - {}
  - {methods: {name: fine-tune, label: cc}, encoders: {objective: random, label: prompt-backbone}}
