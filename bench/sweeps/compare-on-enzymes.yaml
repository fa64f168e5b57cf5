# SRP, PRISM and two controls on one leaderboard: ENZYMES with exact and ambiguous labels, and a small search.
datasets: ENZYMES
methods: [srp, prism, linear-probe, cc]
shots: 20
noise: [0, 0.3]
seeds: 5
search: {trials: 3}
params: {epochs: 30}
