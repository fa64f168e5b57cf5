# `reproduce-srp` with every entry on every dataset of the paper, for a cluster.
base: reproduce-srp
methods:
  - srp
  - gpf
  - gpf-plus
  - edgeprompt
  - edgeprompt-plus
  - graphlora
  - graphprompt
  - {name: srp, label: NM, params: {ablation: NM}}
  - {name: srp, label: NS, params: {ablation: NS}}
  - {name: srp, label: NR, params: {ablation: NR}}
  - {name: srp, label: Bi, params: {ablation: Bi}}
  - {name: srp, label: strong-directions, params: {directions: strong}}
  - {name: srp, label: random-directions, params: {directions: random}}
  - {name: srp, label: weak-directions, params: {directions: weak}}
  - {name: srp, label: hard-threshold, params: {directions: hard}}
  - {name: srp, label: flat-mask, params: {temperature: 0.001}}
seeds: 30
parts:
  - {datasets: [Cora, CiteSeer, PubMed, Flickr, ogbn-arxiv, ENZYMES, DD, NCI1, NCI109, Mutagenicity]}
  - {datasets: [Cornell, Chameleon, Squirrel], encoders: graphcl}
