lr: {low: 1.0e-3, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-5, high: 1.0e-2, log: true}
steps: {choices: [2, 5, 8]}
consistency_weight: {low: 0.0, high: 1.5}
temperature: {low: 0.2, high: 1.0}
dropout: {low: 0.2, high: 0.8}
