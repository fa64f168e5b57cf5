lr: {low: 1.0e-3, high: 3.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
dropout: {low: 0.0, high: 0.6}
feature_noise: {low: 0.0, high: 0.4}
threshold: {low: 1.0e-4, high: 0.1, log: true}
threshold_growth: {low: 1.0e-3, high: 0.3, log: true}
