# PRISM's ablations on Letter-high, compared with CC and PRODEN, each at its tuned defaults.
datasets: Letter-high
noise: 0.5
methods:
  - prism
  - {name: prism, label: no-substructures, params: {substructures: false}}
  - {name: prism, label: no-spatial, params: {spatial: false}}
  - {name: prism, label: no-spectral, params: {spectral: false}}
  - {name: prism, label: no-propagation, params: {propagation: false}}
  - cc
  - proden
params: {standardise: true}
protocol: prism-paper
seeds: 5
published:
  - {dataset: Letter-high, percent: {prism: 78.32}}
