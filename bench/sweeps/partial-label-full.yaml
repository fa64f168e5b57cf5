# `partial-label` at full size, for a cluster.
base: partial-label
params: {epochs: 200, width: 512}
seeds: 10
search: {trials: 30}
parts:
  - {datasets: [ENZYMES, Letter-high, COLORS-3], noise: [0.1, 0.3, 0.5]}
  - {datasets: COIL-DEL, noise: [0.02, 0.05, 0.1]}
