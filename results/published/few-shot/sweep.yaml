# Every prompt method and the controls with 5 labels per class, under the strict protocol.
methods:
  [srp, gpf, gpf-plus, edgeprompt, edgeprompt-plus, graphlora, graphprompt, all-in-one, gppt,
   linear-probe, fine-tune, smoothed-features, strong]
shots: 5
seeds: 10
search: {trials: 5}
parts:
  - {datasets: [Cora, CiteSeer, Wisconsin]}
  - {datasets: ENZYMES, params: {epochs: 60}}
