lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
readout: {choices: [subgraph, node]}
rank: {choices: [4, 8, 16, 32, 64]}
contrast_weight: {low: 1.0e-2, high: 2.0, log: true}
structure_weight: {low: 1.0e-2, high: 10.0, log: true}
