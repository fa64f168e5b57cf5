# SRP and its four ablations on Cora, compared with the published accuracies.
datasets: Cora
methods:
  - {name: srp, label: srp-NM, params: {ablation: NM}}
  - {name: srp, label: srp-NS, params: {ablation: NS}}
  - {name: srp, label: srp-NR, params: {ablation: NR}}
  - {name: srp, label: srp-Bi, params: {ablation: Bi}}
  - srp
encoders: published-graphcl
protocol: srp-paper
seeds: 30
published:
  dataset: Cora
  percent:
    srp/published-graphcl: 68.11
    srp-NM/published-graphcl: 63.4
    srp-NS/published-graphcl: 64.4
    srp-NR/published-graphcl: 64.7
    srp-Bi/published-graphcl: 64.7
