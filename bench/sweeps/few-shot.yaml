# Every prompt method and the controls with 5 labels per class, under the strict protocol.
methods:
  [srp, gpf, gpf-plus, edgeprompt, edgeprompt-plus, graphlora, graphprompt, all-in-one, gppt,
   linear-probe, fine-tune, smoothed-features, strong]
shots: 5
search: {trials: 3}
parts:
  - {datasets: Cora, seeds: 10}
  - {datasets: CiteSeer, seeds: 5}
  - {datasets: ENZYMES, seeds: 5, params: {epochs: 60}}
