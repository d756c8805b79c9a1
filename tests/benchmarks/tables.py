"""Markdown tables, printed a row at a time."""


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def figure(value):
    return "–" if value is None else f"{value:.{0 if value >= 100 else 1}f}"
