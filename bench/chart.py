"""Draws the README's chart from the rivals in docs/figures.md: `scripts/python run bench/chart.py`."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def read_rivals() -> list[tuple[str, float]]:
    """Each row's label, and Taskfront's speed over its rival's."""
    section = (DOCS / "figures.md").read_text().split("## Against the best rivals")[1].split("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| ")]
    return [
        (f"{work.strip()}, over {rival.strip()}".replace("`", ""), float(ratio))
        for work, rival, ratio, *_ in rows[1:]
    ]


def main() -> None:
    labels, ratios = zip(*read_rivals(), strict=True)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "taskfront"})
    figure = Figure(figsize=(8, 0.9 + 0.27 * len(labels)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(labels, ratios, color=["#3b78c3" if ratio >= 1 else "#d9822b" for ratio in ratios])
    axes.bar_label(bars, fmt="%g", padding=-28, color="white")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Taskfront's speed on two CPU threads, over the rival's")
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "rivals.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
