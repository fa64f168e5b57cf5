lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
readout: {choices: [subgraph, node]}
token_lr: {low: 1.0e-6, high: 1.0e-1, log: true}
tokens: {choices: [1, 5, 10, 20]}
