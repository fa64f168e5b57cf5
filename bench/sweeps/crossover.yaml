# Prompt methods against partial-label methods, across shots and noise, with the plain loss on both backbones.
datasets: [Cora, ENZYMES]
shots: [3, 10]
noise: [0, 0.3]
seeds: 5
search: {trials: 2}
params: {epochs: 60}
parts:
  - methods: [srp, gpf, edgeprompt, graphlora, fine-tune, linear-probe, prism, deer, pico, cc]
  # The plain loss on the prompts' architecture, trained from scratch.
  - methods: {name: fine-tune, label: cc}
    encoders: {objective: random, label: prompt-backbone}
