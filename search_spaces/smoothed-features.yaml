lr: {low: 1.0e-4, high: 1.0e-1, log: true}
penalty: {low: 1.0e-3, high: 10.0, log: true}
steps: {choices: [0, 2, 5, 10, 20]}
teleport: {low: 0.05, high: 0.5, log: true}
unit_length: {choices: [true, false]}
