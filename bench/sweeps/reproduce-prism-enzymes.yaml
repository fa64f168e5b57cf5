# PRISM and DEER on ENZYMES, with default parameters and with DEER's published network, compared with the published accuracies.
datasets: ENZYMES
noise: [0.3, 0.5]
methods:
  - {name: prism, params: {standardise: true}}
  - {name: deer, params: {standardise: true}}
  # DEER reports no settings for ENZYMES. These are its defaults plus batch norm, without which it scores at chance.
  - name: prism
    label: prism-512
    params: &network
      {width: 512, layers: 2, epochs: 200, lr: 1.0e-3, schedule: constant, dropout: 0, feature_noise: 0, warmup: 0.1}
  - name: deer
    label: deer-512
    params: &deer {<<: *network, ema: 0.99, contrast_weight: 0.1, temperature: 0.07}
  - {name: deer, label: deer-512-released, params: {<<: *deer, released: true}}
protocol: prism-paper
seeds: 5
published:
  - dataset: ENZYMES
    noise: 0.3
    percent: {prism: 63.11, prism-512: 63.11, deer: 58.22, deer-512: 58.22, deer-512-released: 58.22}
  - dataset: ENZYMES
    noise: 0.5
    percent: {prism: 51.33, prism-512: 51.33, deer: 47.56, deer-512: 47.56, deer-512-released: 47.56}
