# `reproduce-prism` at the papers' width and epochs, with a search, for a cluster.
base: reproduce-prism
methods:
  - prism
  - deer
  - graphacl
  - cc
  - {name: prism, label: no-substructures, params: {substructures: false}}
  - {name: prism, label: no-spatial, params: {spatial: false}}
  - {name: prism, label: no-spectral, params: {spectral: false}}
  - {name: prism, label: no-propagation, params: {propagation: false}}
params: {standardise: true, width: 512, epochs: 200}
search: {trials: 20}
parts:
  - {datasets: ENZYMES, noise: [0.3, 0.5]}
  - {datasets: [Letter-high, COLORS-3], noise: 0.5}
  - {datasets: COIL-DEL, noise: 0.1}
