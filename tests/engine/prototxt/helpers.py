"""Small texts that many tests read and edit."""

NET = """\
name: "small"
layer {
  name: "data"
  type: "Input"
  top: "data"
  input_param { shape { dim: [1, 3, 8, 8] } }
}
layer {
  name: "conv"
  type: "Convolution"
  bottom: "data"
  top: "conv"
  convolution_param {
    num_output: 4
    kernel_size: 3
  }
}
layer {
  name: "pool"
  type: "Pooling"
  bottom: "conv"
  top: "pool"
  pooling_param {
    pool: MAX
    kernel_size: 2
  }
}
"""

OLD = """\
input: "extra"
input_dim: 1
input_dim: 2
input_dim: 3
input_dim: 4
layers {
  name: "data"
  type: DATA
  data_param {
    source: "db"
    scale: 0.5
  }
}
layers {  # the classifier
  name: "ip"
  type: INNER_PRODUCT
  blobs_lr: 1
  blobs_lr: 2  # bias
  weight_decay: 1
  weight_decay: 0
}
"""

NEW = """\
layer {
  name: "input"
  type: "Input"
  top: "extra"
  input_param {
    shape { dim: 1 dim: 2 dim: 3 dim: 4 }
  }
}
layer {
  name: "data"
  type: "Data"
  data_param {
    source: "db"
  }
  transform_param {
    scale: 0.5
  }
}
layer {  # the classifier
  name: "ip"
  type: "InnerProduct"
  param { lr_mult: 1 decay_mult: 1 }
  param { lr_mult: 2 decay_mult: 0 }  # bias
}
"""

SOLVER = 'net: "n"\nbase_lr: 0.01\nlr_policy: "step"\nstepsize: 5\nmax_iter: 9\ntype: "Adam"\n'

SCRAPS = [*"{}<>[]:;,\"'#\\\n\r -0“\0\ud800", "layer {", "layers", "1e99", "dim: 0", "nan", "top: "]


def params(net):
    return [layer.param for layer in net.layers]


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(text)), rng.randrange(len(text))
        scrap = rng.choice([rng.choice(SCRAPS), text[other : other + 30], ""])
        text = text[:at] + scrap + text[at + rng.choice([0, 1, 12]) :]
    return text
