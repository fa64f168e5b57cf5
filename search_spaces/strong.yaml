lr: {low: 2.0e-3, high: 2.0e-2, log: true}
weight_decay: {low: 1.0e-3, high: 0.5, log: true}
dropout: {low: 0.0, high: 0.6}
penalty: {low: 0.2, high: 5.0, log: true}
teleport: {low: 0.02, high: 0.3, log: true}
self_training: {choices: [true, false]}
feature_noise: {low: 0.01, high: 0.4, log: true}
