"""Unlike data sets, drawn from a seed, on which to try the defaults of `netbrew new`."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tests.engine.labelled_pictures import save, write


def polygon(corners, inner=None):
    angles = np.arange(corners * (2 if inner else 1)) * 2 * math.pi / corners / (2 if inner else 1)
    radii = np.resize([1, inner or 1], len(angles))
    return radii * np.exp(1j * (angles - math.pi / 2))


def outline(*points):
    return np.array([complex(x, y) for x, y in points])


ARROW = outline((-1, -0.2), (0.2, -0.2), (0.2, -0.6), (1, 0), (0.2, 0.6), (0.2, 0.2), (-1, 0.2))
ELL = outline((-0.5, -0.9), (-0.1, -0.9), (-0.1, 0.5), (0.6, 0.5), (0.6, 0.9), (-0.5, 0.9))
BAR = outline((-1, -0.2), (1, -0.2), (1, 0.2), (-1, 0.2))
ARM = outline((0.25, -0.25), (1, -0.25), (1, 0.25))
SHAPES = {
    "circle": polygon(40),
    "triangle": polygon(3),
    "square": polygon(4) * np.exp(0.25j * math.pi),
    "star": polygon(5, 0.45),
    "cross": np.concatenate([ARM * 1j**quarter for quarter in range(4)]),
    "bar": BAR,
    "arrow": ARROW,
    "ell": ELL,
    "kite": outline((0, -1), (0.45, -0.4), (0, 1), (-0.45, -0.4)),
    "sun": polygon(10, 0.6),
}
COLOURS = {"red": (200, 50, 40), "orange": (230, 140, 30), "green": (60, 160, 60)}


def picture(random, size, ground, points, *, ink=None, place=None, radius=(0.18, 0.32), turn=180):
    """A shape of any colour, size, place and angle, unless told, on a slightly noisy ground."""
    width, height = size
    fine = 3 if width < 100 else 1
    if ink is None:
        ink = random.integers(0, 170, 3) if ground > 127 else random.integers(90, 256, 3)
    image = Image.new("RGB", (width * fine, height * fine), (ground,) * 3)
    reach = random.uniform(*radius) * min(size)
    x, y = (random.uniform(reach, side - reach) for side in size)
    if place is not None:
        x, y = place[0] * width, place[1] * height
    points = points * np.exp(1j * math.radians(random.uniform(-turn, turn))) * reach + complex(x, y)
    corners = [(each.real * fine, each.imag * fine) for each in points]
    ImageDraw.Draw(image).polygon(corners, tuple(int(each) for each in np.clip(ink, 0, 255)))
    noise = random.integers(-8, 9, (height, width, 1), np.int16)
    return Image.fromarray((np.asarray(image.reduce(fine)) + noise).clip(0, 255).astype(np.uint8))


def folders(out, counts, draw, suffix="png"):
    """`draw(random, name)` gives a picture of that class."""
    random = np.random.default_rng(0)
    for name, count in counts.items():
        (out / name).mkdir(parents=True)
        for number in range(count):
            draw(random, name).save(out / name / f"{number}.{suffix}")
    return out


def table(out, **columns):
    path = out.with_suffix(".csv")
    rows = zip(*columns.values(), strict=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [columns, *rows]))
    return path


def shapes(out, classes, each, size, ground, mode="RGB", suffix="png", **settings):
    def draw(random, name):
        return picture(random, size, ground, SHAPES[name], **settings).convert(mode)

    counts = zip(SHAPES, np.broadcast_to(each, classes), strict=False)
    return folders(out, dict(counts), draw, suffix)


def arrows(out, each=60, size=(48, 48)):
    turns = {"right": 1, "down": 1j, "left": -1, "up": -1j}

    def draw(random, name):
        return picture(random, size, 20, ARROW * turns[name], turn=15)

    return folders(out, dict.fromkeys(turns, each), draw)


def hands(out, each=150):
    """A letter and its mirror image, at any angle."""

    def draw(random, name):
        return picture(random, (48, 48), 240, ELL if name == "plain" else -ELL.conj())

    return folders(out, {"plain": each, "mirrored": each}, draw)


def colours(out, each=20, size=(100, 80)):
    def draw(random, name):
        points = list(SHAPES.values())[random.integers(5)]
        return picture(random, size, 245, points, ink=COLOURS[name] + random.integers(-15, 16, 3))

    return folders(out, dict.fromkeys(COLOURS, each), draw)


def places(out, each=30, size=(64, 64)):
    def draw(random, name):
        place = random.uniform(0.12, 0.42, 2) + 0.46 * np.array(divmod(int(name), 2))
        return picture(random, size, 10, SHAPES["circle"], place=place, radius=(0.06, 0.11))

    return folders(out, dict.fromkeys("0123", each), draw)


def sizes(out, each=30):
    def draw(random, name):
        radius = (0.2, 0.23) if name == "small" else (0.26, 0.29)
        return picture(random, (48, 48), 230, SHAPES["circle"], radius=radius)

    return folders(out, {"small": each, "large": each}, draw)


def spirals(out, count=900):
    """Three arms, in columns whose scales are a billion apart, beside one that says nothing."""
    random = np.random.default_rng(0)
    arm, along = random.integers(0, 3, count), random.uniform(0.1, 1, count)
    points = along * np.exp(1j * (9 * along + 2.094 * arm + random.normal(0, 0.2, count)))
    return table(
        out,
        pressure=101_000 + 5e4 * points.real,
        gap=5e-5 * points.imag,
        hour=random.uniform(0, 24, count),
        kind=np.array(["a", "b", "c"])[arm],
    )


def ring(out, count=300, idle=6):
    random = np.random.default_rng(0)
    x, y = random.uniform(-1, 1, (2, count))
    others = {f"other{n}": random.lognormal(n, 1, count) for n in range(idle)}
    return table(out, x=1e4 * x, y=1e-3 * y, **others, label=(x**2 + y**2 < 0.6).astype(int))


def prices(out, count=500):
    random = np.random.default_rng(0)
    area, age = random.lognormal(4.5, 0.4, count), random.uniform(0, 80, count)
    town = random.integers(0, 3, count)
    price = 3000 * area * (1 + 0.3 * town) * (0.6 + 0.4 * np.exp(-age / 20))
    return table(
        out,
        area=area,
        age=age,
        town=np.array(["Ash", "Elm", "Oak"])[town],
        price=price * random.normal(1, 0.05, count),
    )


def dials(out, count=300):
    """A regression from pictures: where the spot is."""
    random, lines = np.random.default_rng(0), []
    out.mkdir()
    for number, place in enumerate(random.uniform(0.2, 0.8, (count, 2))):
        spot = picture(random, (40, 40), 220, SHAPES["circle"], place=place, radius=(0.08, 0.15))
        spot.save(out / f"{number}.png")
        lines.append(f"{number}.png {40 * place[0]:.2f} {40 * place[1]:.2f}\n")
    (out / "list.txt").write_text("".join(lines))
    return out / "list.txt"


# Each takes a path that is free, and gives the source.
def scenes(count, size, kinds, most, radius):
    """Each picture with its mask and its boxes. Shapes may touch, and sizes differ a little."""
    random = np.random.default_rng(0)
    for _ in range(count):
        sides = np.round(np.multiply(size, random.uniform(0.92, 1.08, 2))).astype(int)
        ground = random.uniform(0, 110, 3) + random.normal(0, 8, (*sides[::-1], 3))
        photo = Image.fromarray(ground.clip(0, 255).astype(np.uint8))
        mask, found = Image.new("L", photo.size), []
        for _ in range(random.integers(1, most + 1)):
            label, reach = random.integers(len(kinds)), random.uniform(*radius) * sides.min()
            centre = complex(*random.uniform(reach, sides - reach))
            if all(abs(centre - other) > 0.9 * reach + 0.9 * far for other, far, *_ in found):
                points = [(p.real, p.imag) for p in centre + reach * SHAPES[kinds[label]]]
                ImageDraw.Draw(photo).polygon(points, tuple(random.integers(100, 256, 3)))
                ImageDraw.Draw(mask).polygon(points, int(label) + 1)
                found.append((centre, reach, kinds[label], *np.min(points, 0), *np.max(points, 0)))
        yield photo, mask, [each[2:] for each in found]


def masks(out, count=400, size=(100, 80), kinds=("circle", "square"), most=3, radius=(0.1, 0.26)):
    for number, (photo, mask, _) in enumerate(scenes(count, size, kinds, most, radius)):
        save(out / "images" / f"{number}.png", photo)
        save(out / "masks" / f"{number}.png", mask)
    return out


def boxes(out, count=400, size=(100, 80), kinds=("circle", "square"), most=3, radius=(0.1, 0.26)):
    form = (
        "<object><name>{}</name><bndbox><xmin>{:.0f}</xmin><ymin>{:.0f}</ymin>"
        "<xmax>{:.0f}</xmax><ymax>{:.0f}</ymax></bndbox></object>"
    )
    for number, (photo, _, found) in enumerate(scenes(count, size, kinds, most, radius)):
        save(out / "JPEGImages" / f"{number}.jpg", photo)
        objects = "".join(form.format(*each) for each in found)
        write(out / "Annotations" / f"{number}.xml", f"<annotation>{objects}</annotation>")
    return out


def blurred(out, count=200):
    for number, (photo, _, _) in enumerate(scenes(count, (100, 80), list(SHAPES), 6, (0.1, 0.3))):
        save(out / "input" / f"{number}.png", photo.filter(ImageFilter.GaussianBlur(1.5)))
        save(out / "target" / f"{number}.png", photo)
    return out


SETS = {
    "photos": lambda out: shapes(out, 4, 100, (640, 480), 250, suffix="jpg"),
    "few": lambda out: shapes(out, 2, 25, (96, 96), 15),
    "ten": lambda out: shapes(out, 10, 200, (32, 32), 10, "L", radius=(0.28, 0.42)),
    "tiny": lambda out: shapes(out, 3, 100, (12, 12), 240, "L", radius=(0.36, 0.48), turn=15),
    "unbalanced": lambda out: shapes(out, 3, (400, 60, 20), (64, 48), 235),
    "specks": lambda out: shapes(out, 3, 60, (400, 300), 240, suffix="jpg", radius=(0.07, 0.1)),
    "arrows": arrows,
    "hands": hands,
    "colours": colours,
    "places": places,
    "sizes": sizes,
    "spirals": spirals,
    "ring": ring,
    "prices": prices,
    "dials": dials,
    "masks": masks,
    "boxes": boxes,
    "large_masks": lambda out: masks(out, 120, (480, 320), ("star", "bar", "cross"), 5),
    "small_boxes": lambda out: boxes(
        out, 300, (320, 240), ("star", "bar", "cross"), 8, (0.05, 0.2)
    ),
    "blurred": blurred,
}
