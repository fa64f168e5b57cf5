# The baselines of SRP's paper on Cora, compared with the published accuracies.
datasets: Cora
methods: [gpf, edgeprompt-plus, graphlora]
encoders: published-graphcl
protocol: srp-paper
seeds: 30
published:
  dataset: Cora
  percent:
    gpf/published-graphcl: 58.52
    edgeprompt-plus/published-graphcl: 62.88
    graphlora/published-graphcl: 63.35
