# `few-shot` at full size, for a cluster.
base: few-shot
encoders: [graphcl, graphmae]
seeds: 20
search: {trials: 30}
parts:
  - {datasets: [Cora, CiteSeer, PubMed, Cornell, Texas, Wisconsin, Chameleon-filtered, Squirrel-filtered], shots: [1, 5, 20]}
  - {datasets: [ENZYMES, PROTEINS, DD, NCI1, NCI109, Mutagenicity], shots: [5, 20, 40]}
