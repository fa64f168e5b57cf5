lr: {low: 3.0e-4, high: 1.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
dropout: {low: 0.0, high: 0.5}
