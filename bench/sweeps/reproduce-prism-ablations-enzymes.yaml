# PRISM's ablations on ENZYMES, compared with CC and PRODEN, each at its tuned defaults.
datasets: ENZYMES
noise: [0.3, 0.5]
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
  - dataset: ENZYMES
    noise: 0.3
    percent: {prism: 63.11, no-substructures: 61.78, no-spatial: 60.89, no-spectral: 61.55, no-propagation: 57.78}
  - dataset: ENZYMES
    noise: 0.5
    percent: {prism: 51.33, no-substructures: 49.56, no-spatial: 48.00, no-spectral: 48.89, no-propagation: 45.11}
