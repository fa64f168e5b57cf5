steps: {low: 2, high: 500, log: true}
