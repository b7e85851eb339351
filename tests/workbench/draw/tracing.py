"""Read a terminal drawing back, by following its lines as a reader's eye would."""

UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
ARMS = {
    **dict.fromkeys("│╎", (UP, DOWN)),
    **dict.fromkeys("─╌", (LEFT, RIGHT)),
    "╯": (UP, LEFT),
    "╰": (UP, RIGHT),
    "╮": (DOWN, LEFT),
    "╭": (DOWN, RIGHT),
    "├": (UP, DOWN, RIGHT),
    "┤": (UP, DOWN, LEFT),
    "┬": (LEFT, RIGHT, DOWN),
    "┴": (LEFT, RIGHT, UP),
    "┼": (UP, DOWN, LEFT, RIGHT),
}


def drawn_edges(cells):
    """The (source, target) node keys that the characters connect."""
    grid = ["".join(text for text, _ in row) for row in cells.rows]
    found = set()
    for key, rect in cells.boxes.items():
        for x in range(rect.x, rect.x + rect.width):
            if grid[bottom := rect.y + rect.height - 1][x] in "┬╤┯":
                found |= {(key, end) for end in _follow(cells, grid, x, bottom, DOWN)}
            if grid[rect.y][x] == "┴":
                found |= {(key, end) for end in _follow(cells, grid, x, rect.y, UP)}
    return found


def _follow(cells, grid, x, y, way):
    uphill = (0, -way[1])
    pending, seen = [(x + way[0], y + way[1], way)], set()
    while pending:
        x, y, way = step = pending.pop()
        if step in seen:
            continue
        seen.add(step)
        character, back = grid[y][x], (-way[0], -way[1])
        if character in "▼▲":
            yield cells.hit(x, y)
            continue
        assert cells.hit(x, y) is None, f"a line runs into a node at {x}, {y}:\n{cells.text}"
        is_crossing = character in "│╎" and way in (LEFT, RIGHT)
        arms = (way,) if is_crossing else ARMS.get(character, ())
        assert is_crossing or back in arms, f"a line breaks off at {x}, {y}:\n{cells.text}"
        pending += [(x + dx, y + dy, (dx, dy)) for dx, dy in arms if (dx, dy) not in (back, uphill)]


def expected_edges(picture, view):
    absent = {"before": "added", "after": "removed"}.get(view)
    return {(edge.source, edge.target) for edge in picture.edges if edge.status != absent}
