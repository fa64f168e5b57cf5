# The tables and ablations of SRP's paper under its protocol, compared with the published accuracies.
protocol: srp-paper
encoders: [published-graphcl, published-simgrace]
seeds: 10
parts:
  - datasets: [Cora, CiteSeer]
    methods:
      - srp
      - edgeprompt-plus
      - graphlora
      - {name: srp, label: NM, params: {ablation: NM}}
      - {name: srp, label: NS, params: {ablation: NS}}
      - {name: srp, label: NR, params: {ablation: NR}}
      - {name: srp, label: Bi, params: {ablation: Bi}}
  - datasets: [Cora, CiteSeer]
    encoders: published-graphcl
    methods:
      - gpf
      - {name: srp, label: strong-directions, params: {directions: strong}}
      - {name: srp, label: random-directions, params: {directions: random}}
      - {name: srp, label: weak-directions, params: {directions: weak}}
      - {name: srp, label: hard-threshold, params: {directions: hard}}
      - {name: srp, label: flat-mask, params: {temperature: 0.001}}
  # No encoder is published for these three datasets.
  - {datasets: [Cornell, Chameleon], encoders: graphcl, methods: [srp, graphlora]}
  # Its subgraphs are so large that a trial on them takes eight minutes.
  - {datasets: Squirrel, encoders: graphcl, methods: [srp, graphlora], params: {readout: node}}
  - {datasets: ENZYMES, encoders: published-graphcl, methods: [srp, graphlora], seeds: 5}
  - {datasets: NCI109, encoders: published-graphcl, methods: [srp, edgeprompt-plus], seeds: 5}
  - {datasets: [NCI1, Mutagenicity], encoders: published-simgrace, methods: [srp, edgeprompt-plus], seeds: 5}
  - datasets: NCI1
    encoders: published-graphcl
    seeds: 5
    methods:
      - srp
      - {name: srp, label: strong-directions, params: {directions: strong}}
      - {name: srp, label: random-directions, params: {directions: random}}
      - {name: srp, label: weak-directions, params: {directions: weak}}
      - {name: srp, label: hard-threshold, params: {directions: hard}}
published:
  - dataset: Cora
    percent:
      srp/published-graphcl: 68.11
      gpf/published-graphcl: 58.52
      edgeprompt-plus/published-graphcl: 62.88
      graphlora/published-graphcl: 63.35
      NM/published-graphcl: 63.4
      NS/published-graphcl: 64.4
      NR/published-graphcl: 64.7
      Bi/published-graphcl: 64.7
      strong-directions/published-graphcl: 64.25
      random-directions/published-graphcl: 64.44
      weak-directions/published-graphcl: 67.80
      hard-threshold/published-graphcl: 67.95
      flat-mask/published-graphcl: 64.55
      srp/published-simgrace: 67.24
      graphlora/published-simgrace: 63.06
      NM/published-simgrace: 60.3
      NS/published-simgrace: 63.5
      NR/published-simgrace: 63.4
      Bi/published-simgrace: 63.0
  - dataset: CiteSeer
    percent:
      srp/published-graphcl: 49.02
      edgeprompt-plus/published-graphcl: 46.20
      NM/published-graphcl: 41.1
      NS/published-graphcl: 45.6
      NR/published-graphcl: 48.0
      Bi/published-graphcl: 47.9
      strong-directions/published-graphcl: 47.10
      random-directions/published-graphcl: 47.46
      weak-directions/published-graphcl: 48.78
      hard-threshold/published-graphcl: 48.90
      flat-mask/published-graphcl: 47.64
      srp/published-simgrace: 51.4
      NM/published-simgrace: 43.5
      NS/published-simgrace: 47.7
      NR/published-simgrace: 49.9
      Bi/published-simgrace: 50.0
  - {dataset: ENZYMES, percent: {srp/published-graphcl: 36.32, graphlora/published-graphcl: 36.05}}
  - {dataset: NCI109, percent: {srp/published-graphcl: 68.18, edgeprompt-plus/published-graphcl: 66.52}}
  - dataset: NCI1
    percent:
      srp/published-graphcl: 66.80
      strong-directions/published-graphcl: 66.42
      random-directions/published-graphcl: 66.45
      weak-directions/published-graphcl: 66.87
      hard-threshold/published-graphcl: 66.89
      srp/published-simgrace: 66.53
      edgeprompt-plus/published-simgrace: 67.07
  - {dataset: Mutagenicity, percent: {srp/published-simgrace: 68.92, edgeprompt-plus/published-simgrace: 68.31}}
