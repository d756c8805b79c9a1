"""Large numbers in few characters."""


def format_count(count: float) -> str:
    for unit in ("", " k", " M", " G"):
        if count < 999.5:
            return f"{count:.3g}{unit}"
        count /= 1000
    return f"{count:,.1f} T"
