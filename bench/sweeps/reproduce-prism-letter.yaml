# PRISM and DEER on Letter-high, with default parameters and with DEER's published network, compared with the published accuracies.
datasets: Letter-high
noise: 0.5
methods:
  - {name: prism, params: {standardise: true}}
  - {name: deer, params: {standardise: true}}
  - name: prism
    label: prism-512
    params: &network
      width: 512
      layers: 2
      epochs: 100
      lr: 1.0e-3
      schedule: constant
      batch_norm: false
      dropout: 0
      feature_noise: 0
      warmup: 0.2
  - name: deer
    label: deer-512
    params: &deer {<<: *network, ema: 0.99, contrast_weight: 0.1, temperature: 0.07}
  - {name: deer, label: deer-512-released, params: {<<: *deer, released: true}}
protocol: prism-paper
seeds: 5
published:
  dataset: Letter-high
  percent: {prism: 78.32, prism-512: 78.32, deer: 72.29, deer-512: 72.29, deer-512-released: 72.29}
