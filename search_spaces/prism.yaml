lr: {low: 1.0e-3, high: 3.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
dropout: {low: 0.0, high: 0.6}
feature_noise: {low: 0.0, high: 0.4}
ema: {low: 0.5, high: 0.99}
propagation_weight: {low: 0.1, high: 0.95}
propagation_steps: {low: 1, high: 4}
spatial_neighbours: {choices: [1, 3, 5, 10]}
spectral_neighbours: {choices: [1, 3, 5, 10]}
