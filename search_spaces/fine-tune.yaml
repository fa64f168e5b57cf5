lr: {low: 1.0e-5, high: 1.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
readout: {choices: [subgraph, node]}
