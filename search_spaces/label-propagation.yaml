steps: {choices: [2, 5, 10, 20, 50, 100]}
teleport: {low: 0.01, high: 0.5, log: true}
