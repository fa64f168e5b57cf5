lr: {low: 1.0e-3, high: 3.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
dropout: {low: 0.0, high: 0.6}
width: {choices: [32, 64, 128]}
layers: {low: 2, high: 5}
