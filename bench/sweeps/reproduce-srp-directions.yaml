# SRP on Cora using only strong, random or weak directions, compared with the published accuracies.
datasets: Cora
methods:
  - {name: srp, label: srp-strong, params: {directions: strong}}
  - {name: srp, label: srp-random, params: {directions: random}}
  - {name: srp, label: srp-weak, params: {directions: weak}}
  - {name: srp, label: srp-hard, params: {directions: hard}}
encoders: published-graphcl
protocol: srp-paper
seeds: 30
published:
  dataset: Cora
  percent:
    srp-strong/published-graphcl: 64.25
    srp-random/published-graphcl: 64.44
    srp-weak/published-graphcl: 67.80
    srp-hard/published-graphcl: 67.95
