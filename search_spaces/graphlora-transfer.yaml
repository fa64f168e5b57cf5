lr: {low: 1.0e-4, high: 1.0e-1, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
branch_lr: {low: 1.0e-5, high: 1.0e-2, log: true}
rank: {choices: [4, 8, 16, 32, 64]}
mmd_weight: {low: 0.1, high: 10.0, log: true}
contrast_weight: {low: 0.1, high: 10.0, log: true}
structure_weight: {low: 0.1, high: 10.0, log: true}
