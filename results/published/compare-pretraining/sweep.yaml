# A linear probe on Cora with every pretraining objective, the published encoders and an untrained one.
datasets: Cora
methods: linear-probe
encoders: [graphcl, simgrace, dgi, graphmae, edge-prediction, random, published-graphcl, published-simgrace]
shots: 5
seeds: 10
