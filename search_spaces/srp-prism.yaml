lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
readout: {choices: [subgraph, node]}
bottleneck: {choices: [4, 8, 16, 32, 64]}
pca_dim: {choices: [8, 16, 32, 64, 128]}
temperature: {low: 1.0, high: 100.0, log: true}
propagation_weight: {low: 0.1, high: 0.95}
spatial_neighbours: {choices: [3, 5, 10]}
