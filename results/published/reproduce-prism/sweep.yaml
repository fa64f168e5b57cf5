# The table and ablations of PRISM's paper under its protocol at width 128, compared with the published accuracies.
protocol: prism-paper
methods: [prism, deer, graphacl, cc]
params: {standardise: true}
seeds: 5
parts:
  - {datasets: ENZYMES, noise: [0.3, 0.5]}
  - datasets: ENZYMES
    noise: [0.3, 0.5]
    methods: &ablations
      - {name: prism, label: no-substructures, params: {substructures: false}}
      - {name: prism, label: no-spatial, params: {spatial: false}}
      - {name: prism, label: no-spectral, params: {spectral: false}}
      - {name: prism, label: no-propagation, params: {propagation: false}}
  - {datasets: Letter-high, noise: 0.5}
  - {datasets: COIL-DEL, noise: 0.1}
  - {datasets: COLORS-3, noise: 0.5, params: {standardise: true, epochs: 40, width: 64}}
  # The paper has no ablations on these two datasets, whose larger test sets show smaller effects.
  - {datasets: Letter-high, noise: 0.5, methods: *ablations}
  - {datasets: COIL-DEL, noise: 0.1, methods: *ablations}
published:
  - dataset: ENZYMES
    noise: 0.3
    percent:
      {prism: 63.11, deer: 58.22, graphacl: 54.44,
       no-substructures: 61.78, no-spatial: 60.89, no-spectral: 61.55, no-propagation: 57.78}
  - dataset: ENZYMES
    noise: 0.5
    percent:
      {prism: 51.33, deer: 47.56, graphacl: 44.89,
       no-substructures: 49.56, no-spatial: 48.00, no-spectral: 48.89, no-propagation: 45.11}
  - {dataset: Letter-high, percent: {prism: 78.32, deer: 72.29, graphacl: 57.68}}
  - {dataset: COIL-DEL, percent: {prism: 79.48, deer: 68.03, graphacl: 60.29}}
  - {dataset: COLORS-3, percent: {prism: 80.57, deer: 66.81, graphacl: 63.57}}
