# Prompt methods against partial-label methods, across shots and noise, with the CC loss on both backbones.
shots: [2, 10]
noise: [0, 0.3]
seeds: 10
methods: [srp, gpf, edgeprompt, graphlora, linear-probe, fine-tune, prism, deer, pico, cc, srp-prism, strong]
parts:
  - {datasets: Cora}
  - {datasets: ENZYMES, params: {epochs: 100}}
  # The CC loss on the prompt methods' architecture, trained from scratch.
  - &scratch
    datasets: Cora
    methods: {name: fine-tune, label: cc}
    encoders: {objective: random, label: prompt-backbone}
  - {<<: *scratch, datasets: ENZYMES, params: {epochs: 100}}
