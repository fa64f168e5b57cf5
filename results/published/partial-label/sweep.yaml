# Every partial-label method and the controls with ambiguous labels, under the strict protocol.
methods: [prism, deer, pico, graphacl, cc, proden, cavl, lws, uniform, smoothed-features, strong]
search: {trials: 4}
seeds: 5
parts:
  - {datasets: ENZYMES, noise: [0.3, 0.5], params: {epochs: 100, width: 64}}
  - {datasets: Letter-high, noise: 0.5, params: {epochs: 50, width: 64}}
