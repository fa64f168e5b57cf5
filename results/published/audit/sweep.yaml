# The accuracy that each prompt method gains if its epoch is selected on the test set.
methods:
  [srp, gpf, gpf-plus, edgeprompt, edgeprompt-plus, graphlora, graphprompt, all-in-one, gppt, linear-probe]
encoders: published-graphcl
shots: 5
audit: true
seeds: 10
parts:
  - {datasets: [Cora, CiteSeer]}
  - {datasets: ENZYMES, params: {epochs: 60}}
