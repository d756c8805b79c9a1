"""Code for the layers of Caffe's forks that PyTorch lacks."""

FORK_HELPERS = {
    "Constant": '''
class Constant(nn.Module):
    """A tensor that is stored with the weights, but not learned."""

    def __init__(self, shape):
        super().__init__()
        self.register_buffer("values", torch.zeros(shape))

    def forward(self):
        return self.values
''',
    "unpool": '''
def unpool(x, mask, size):
    """Puts each value where max pooling's mask says. A mask of -1 goes to a spare place."""
    places = size[0] * size[1] + 1
    zeros = x.new_zeros(*x.shape[:2], places)
    spread = zeros.scatter(2, mask.flatten(2).long() % places, x.flatten(2))
    return spread[..., :-1].unflatten(2, size)
''',
    "moved_boxes": '''
def moved_boxes(centres, sizes, moves):
    """Corners, from two offsets of the centre and two logarithms of factors for the size."""
    centres, halves = centres + moves[..., :2] * sizes, moves[..., 2:].exp() * sizes / 2
    return torch.cat([centres - halves, centres + halves], -1)
''',
    "suppress": '''
def suppress(boxes, overlap, most=-1, eta=1, extra=0):
    """The places of the boxes, which are sorted from the best down, that overlap no better one."""
    areas = (boxes[:, 2:] - boxes[:, :2] + extra).prod(1)
    worst, kept = boxes.new_zeros(len(boxes)), []
    for index, box in enumerate(boxes):
        if len(kept) == most:
            break
        if worst[index] <= overlap:
            kept.append(index)
            sides = torch.minimum(boxes[:, 2:], box[2:]) - torch.maximum(boxes[:, :2], box[:2])
            shared = (sides + extra).clamp(min=0).prod(1)
            worst = torch.fmax(worst, shared / (areas + areas[index] - shared))
            overlap *= eta if overlap > 0.5 else 1
    return torch.tensor(kept, dtype=torch.long, device=boxes.device)
''',
    "detect": '''
def detect(
    offsets, scores, priors, classes, background, code, uses_variances, least, top_k, overlap, eta,
    keep,
):
    """SSD's rows of image, class, score and box. If there are none, each image has a row of -1."""
    priors, variances = priors[0].reshape(2, -1, 1, 4)
    moves = offsets.reshape(len(offsets), len(priors), -1, 4) * (variances if uses_variances else 1)
    sizes = priors[..., 2:] - priors[..., :2]
    if code == "CENTER_SIZE":
        boxes = moved_boxes((priors[..., :2] + priors[..., 2:]) / 2, sizes, moves)
    else:
        boxes = priors + moves * (sizes.repeat(1, 1, 2) if code == "CORNER_SIZE" else 1)
    boxes, scores = boxes.expand(-1, -1, classes, -1), scores.reshape(len(boxes), -1, classes)
    found = []
    for image in range(len(boxes)):
        rows = [boxes.new_zeros(0, 7)]
        for label in sorted(set(range(classes)) - {background}):
            values, order = scores[image, :, label].sort(descending=True, stable=True)
            order = order[values > least][: top_k if top_k >= 0 else None]
            order = order[suppress(boxes[image, order, label], overlap, keep, eta)]
            names = boxes.new_tensor([image, label]).expand(len(order), 2)
            columns = names, scores[image, order, label, None], boxes[image, order, label]
            rows.append(torch.cat(columns, 1))
        rows = torch.cat(rows)
        best = rows[:, 2].argsort(descending=True, stable=True)[: keep if keep >= 0 else None]
        found.append(rows[best.sort().values])
    rows = torch.cat(found)
    if not len(rows):
        rows = boxes.new_tensor([[image] + [-1] * 6 for image in range(len(boxes))])
    return rows[None, None]
''',
    "propose": '''
def propose(scores, offsets, info, anchors, smallest, overlap, before, after):
    """Faster R-CNN's regions and their scores. `info` is the image's height, width and zoom."""
    scores, info = scores[0].chunk(2)[1].permute(1, 2, 0).flatten(), info.flatten()
    boxes = moved_boxes(*anchors, offsets[0].permute(1, 2, 0).reshape(-1, 4))
    boxes = torch.minimum(boxes, info[[1, 0, 1, 0]] - 1).clamp(min=0)
    large = (boxes[:, 2:] - boxes[:, :2] + 1 >= smallest * info[2]).all(1).nonzero()[:, 0]
    best = large[scores[large].argsort(stable=True).flip(0)[:before]]
    kept = best[suppress(boxes[best], overlap, after, extra=1)]
    return F.pad(boxes[kept], (1, 0)), scores[kept, None]
''',
    "roi_pool": '''
def roi_pool(x, regions, size, scale):
    """The maximum of each bin of each region, which is a row of image, x1, y1, x2 and y2."""
    regions = regions.detach().reshape(-1, 5)
    corners = regions[:, 1:] * scale
    corners = corners.sign() * (corners.abs() + 0.5).floor()
    pooled = x.new_zeros(len(regions), x.shape[1], *size)

    def spans(first, last, bins):
        cuts = (last - first + 1).clamp(min=1) / bins * torch.arange(bins + 1, device=x.device)
        edges = torch.stack([cuts[:-1].floor(), cuts[1:].ceil()], 1) + first
        return [slice(*pair) for pair in edges.clamp(min=0).long().tolist()]

    for index, (x1, y1, x2, y2) in enumerate(corners):
        image, across = x[int(regions[index, 0])], spans(x1, x2, size[1])
        for i, rows in enumerate(spans(y1, y2, size[0])):
            for j, columns in enumerate(across):
                if (cells := image[:, rows, columns]).numel():
                    pooled[index, :, i, j] = cells.amax((1, 2))
    return pooled
''',
    "psroi_pool": '''
def psroi_pool(x, regions, side, scale):
    """The mean of each bin of each region, where every bin has channels of its own."""
    regions = regions.detach().reshape(-1, 5, 1)
    corners = regions.sign() * (regions.abs() + 0.5).floor()

    def weights(first, size):
        start, end = corners[:, first] * scale, (corners[:, first + 2] + 1) * scale
        steps, cells = (torch.arange(count, device=x.device) for count in (side + 1, size))
        cuts = ((end - start).clamp(min=0.1) / side * steps + start)[..., None]
        inside = ((cuts[:, :-1].floor() <= cells) & (cells < cuts[:, 1:].ceil())).to(x.dtype)
        return inside / inside.sum(2, keepdim=True).clamp(min=1)

    planes = x.unflatten(1, (-1, side, side))
    lines = torch.einsum("ndijhw,rjw->rndijh", planes, weights(1, x.shape[3]))
    means = torch.einsum("rndijh,rih->rndij", lines, weights(2, x.shape[2]))
    return means[torch.arange(len(regions)), regions[:, 0, 0].long()]
''',
}
