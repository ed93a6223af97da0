"""Figures as Markdown tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Row = Mapping[str, object]


def markdown_table(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 2 else f"{value:.3f}"

    lines = [columns, ["---"] * len(columns), *[[cell(row.get(name, "")) for name in columns] for row in rows]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
