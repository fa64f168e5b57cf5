rounds: {low: 1, high: 5}
c: {low: 1.0e-3, high: 1.0e+3, log: true}
