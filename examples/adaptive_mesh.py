"""Refines a mesh around a cloud of points, and plots it as adaptive_mesh.png.

Each task counts the points in its square. It emits the square if they are few, or spawns four more.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm

import taskfront

SOURCE = """
@group(0) @binding(0) var<storage> points: array<vec2f>;

/// @emit
fn cells(corner: vec2f, side: f32, count: u32) {}

/// @range
fn refine(parent: vec2f, side: f32, quarter: u32) {
    let corner = parent + side * vec2f(vec2u(quarter % 2, quarter / 2));
    var count = 0u;
    for (var i = 0u; i < arrayLength(&points); i++) {
        count += u32(all(points[i] >= corner) && all(points[i] < corner + side));
    }
    if count <= 12 || side < 0.01 { cells(corner, side, count); } else { spawn_refine(corner, side / 2, 4); }
}"""

random = np.random.default_rng(1)
angle = random.uniform(0, 4 * np.pi, 20_000)
points = np.column_stack([np.cos(angle), np.sin(angle)]) * (angle / 15)[:, None]
points += random.normal(0, 0.025, points.shape)

result = taskfront.compile(SOURCE).run_range("refine", 4, parent=(-1, -1), side=1, points=points)
cells = result.outputs["cells"]
print(
    f"{len(cells)} cells hold {cells['count'].sum()} points: {result.tasks} tasks in {result.seconds:.3f} s"
)

squares = cells["corner"][:, None] + cells["side"][:, None, None] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
density = np.maximum(cells["count"], 0.5) / cells["side"] ** 2
mesh = PolyCollection(list(squares), array=density, norm=LogNorm(), edgecolors="white", linewidths=0.15)
figure, axes = plt.subplots(figsize=(7, 6), layout="constrained")
axes.add_collection(mesh)
axes.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal", title="A mesh that follows the points")
figure.colorbar(mesh, label="points in a unit of area")
figure.savefig("adaptive_mesh.png", dpi=130)
