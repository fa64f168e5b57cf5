lr: {low: 1.0e-3, high: 2.0e-2, log: true}
weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
dropout: {low: 0.2, high: 0.7}
input_dropout: {choices: [true, false]}
feature_norm: {choices: [auto, none]}
width: {choices: [64, 128, 256, 512]}
layers: {low: 2, high: 5}
residual: {choices: [false, true]}
norm: {choices: [none, layer, batch]}
linear_output: {choices: [false, true]}
pooling: {choices: [mean, sum]}
