# SRP on Cora and CiteSeer under its paper's protocol, beside the published accuracies.
datasets: [Cora, CiteSeer]
methods: srp
encoders: [published-graphcl, published-simgrace]
protocol: srp-paper
seeds: 30
published:
  - {dataset: Cora, percent: {srp/published-graphcl: 68.11, srp/published-simgrace: 67.24}}
  - {dataset: CiteSeer, percent: {srp/published-graphcl: 49.02, srp/published-simgrace: 51.4}}
