"""Code for what Caffe has and PyTorch lacks. An export includes only the pieces that it uses."""

from netbrew.export.torch.fork_helpers import FORK_HELPERS

HELPERS = {
    **FORK_HELPERS,
    "Scale": '''
class Scale(nn.Module):
    """A learned factor, a learned bias or both, shaped to broadcast over the input."""

    def __init__(self, shape, weight=True, bias=False):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(shape)) if weight else None
        self.bias = nn.Parameter(torch.zeros(shape)) if bias else None

    def forward(self, x):
        x = x if self.weight is None else x * self.weight
        return x if self.bias is None else x + self.bias
''',
    "Values": '''
class Values(nn.Module):
    """A learned tensor."""

    def __init__(self, shape):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))

    def forward(self):
        return self.weight
''',
    "Lookup": '''
class Lookup(nn.Embedding):
    """An embedding with a bias."""

    def __init__(self, rows, size):
        super().__init__(rows, size)
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, indices):
        return super().forward(indices) + self.bias
''',
    "FrozenBatchNorm": '''
class FrozenBatchNorm(nn.BatchNorm2d):
    """Uses its stored statistics in training too, for any number of axes."""

    def forward(self, x):
        statistics = self.running_mean, self.running_var
        return F.batch_norm(x, *statistics, self.weight, self.bias, eps=self.eps)
''',
    "pool": '''
def pool(x, method, kernel, stride, pad, size, with_mask=False):
    """Caffe's pooling to `size`, for windows that PyTorch's own would place or weigh otherwise."""
    spans = [(n - 1) * s + k for n, s, k in zip(size, stride, kernel)]

    def windows(values, fill=0.0, before=pad):
        height, width = (span - b - n for span, b, n in zip(spans, before, values.shape[2:]))
        padded = F.pad(values, (before[1], width, before[0], height), value=fill)
        return padded.unfold(2, kernel[0], stride[0]).unfold(3, kernel[1], stride[1]).flatten(4)

    if method == "AVE":  # the divisor counts padding, but not what lies beyond it
        cells = F.pad(torch.ones_like(x[:1, :1]), (pad[1], pad[1], pad[0], pad[0]), value=1.0)
        return windows(x).sum(4) / windows(cells, before=(0, 0)).sum(4).clamp(min=1)
    if method == "STOCHASTIC":  # as in Caffe's TEST phase
        return windows(x * x).sum(4) / (windows(x).sum(4) + torch.finfo(x.dtype).tiny)
    maxima, winners = windows(x, -torch.inf).max(4, keepdim=True)
    places = torch.arange(x[0, 0].numel(), device=x.device).to(x.dtype).view_as(x[:1, :1])
    mask = windows(places, -1.0).expand(*x.shape[:2], -1, -1, -1).gather(4, winners)[..., 0]
    maxima = maxima[..., 0].masked_fill(mask < 0, 0)
    return (maxima, mask) if with_mask else maxima
''',
    "patches": '''
def patches(x, axis, kernel, stride, pads, dilation):
    """Lays out each patch as channels, for any number of spatial axes after `axis`."""
    x = F.pad(x, pads)
    for offset, (k, s, d) in enumerate(zip(kernel, stride, dilation), axis + 1):
        x = x.unfold(offset, d * (k - 1) + 1, s)[..., ::d]
    taps = range(x.dim() - len(kernel), x.dim())
    places = range(axis + 1, taps.start)
    return x.permute(*range(axis + 1), *taps, *places).flatten(axis, axis + len(kernel))
''',
    "normalise": '''
def normalise(x, first_axis, eps=None):
    """Takes off the mean over the axes from `first_axis`, and given `eps`, scales to variance 1."""
    axes = tuple(range(first_axis, x.dim()))
    x = x - x.mean(axes, keepdim=True)
    return x if eps is None else x / (x.square().mean(axes, keepdim=True).sqrt() + eps)
''',
    "largest": '''
def largest(x, count, axis):
    """The indices, as floats, and the values of the largest few; the last of equals is first."""
    rising = x.sort(dim=axis, stable=True)
    values, indices = (each.flip(axis).narrow(axis, 0, count) for each in rising)
    return indices.to(x.dtype), values
''',
    "Recurrent": '''
class Recurrent(nn.Module):
    """Caffe's LSTM or RNN, over steps x streams x features. A 0 in `cont` clears the state."""

    def __init__(self, kind, features, units, static_features=0):
        super().__init__()
        self.kind, self.units = kind, units
        sums = 4 * units if kind == "LSTM" else units
        self.input = nn.Linear(features, sums)
        self.static = nn.Linear(static_features, sums, bias=False) if static_features else None
        self.hidden = nn.Linear(units, sums, bias=False)
        self.output = nn.Linear(units, units) if kind == "RNN" else None

    def forward(self, x, cont, *rest):
        """`rest` is the static input, if any, then the first states, which are then returned."""
        driven = self.input(x.reshape(*cont.shape, -1))
        if self.static is not None:
            driven, rest = driven + self.static(rest[0].reshape(cont.shape[1], -1)), rest[1:]
        states = [state[0] for state in rest] or [x.new_zeros(cont.shape[1], self.units)] * 2
        hidden = []
        for sums, keep in zip(driven, cont[..., None]):
            sums = sums + self.hidden(keep * states[0])
            if self.kind == "RNN":
                states = [sums.tanh()]
            else:
                admit, forget, show, candidate = sums.chunk(4, dim=1)
                cell = keep * forget.sigmoid() * states[1] + admit.sigmoid() * candidate.tanh()
                states = [show.sigmoid() * cell.tanh(), cell]
            hidden.append(states[0])
        y = torch.stack(hidden)
        y = y if self.output is None else self.output(y).tanh()
        return (y, *(state[None] for state in states)) if rest else y
''',
}
