lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
neighbors: {choices: [5, 10, 20, 50]}
momentum: {choices: [0.999, 0.9999, 0.99999]}
