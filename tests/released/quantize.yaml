version: 1
all:
  weight_mode: symmetric
  weight_threshold: 0
  activations: uint8
  activation_mode: affine
by_type:
  linear: {weights: uint8, weight_mode: affine, granularity: tensor, activations: none}
