# SRP on ENZYMES and NCI109 under its paper's protocol, compared with the published accuracies.
datasets: [ENZYMES, NCI109]
methods: srp
encoders: published-graphcl
protocol: srp-paper
seeds: 5
published:
  - {dataset: ENZYMES, percent: {srp/published-graphcl: 36.32}}
  - {dataset: NCI109, percent: {srp/published-graphcl: 68.18}}
