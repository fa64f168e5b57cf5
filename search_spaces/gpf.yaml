lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
readout: {choices: [subgraph, node]}
