"""The benchmark systems in JAX: jitted, with the time loop fused and slices batched, on one core or a GPU.

Reads a task as JSON, tries each layout, batch size and unrolling, and prints the best time for
each step of one slice, with the end state.
"""

import json
import math
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

if os.environ["JAX_PLATFORMS"] == "cpu":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"

# The settings above must come first.
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)

Array = Any
Fields = Any
"""A tuple of arrays or one stacked array, with the batch as each field's last axis (ODEs) or first (grids)."""
Slope = Callable[[Fields], tuple[Array, ...]]

R = math.sqrt(21)
RK4: list[dict[int, float]] = [{0: 1 / 2}, {1: 1 / 2}, {2: 1}, {0: 1 / 6, 1: 1 / 3, 2: 1 / 3, 3: 1 / 6}]
# fmt: off
RK8: list[dict[int, float]] = [
    {0: 1/2},
    {0: 1/4, 1: 1/4},
    {0: 1/7, 1: (-7-3*R)/98, 2: (21+5*R)/49},
    {0: (11+R)/84, 2: (18+4*R)/63, 3: (21-R)/252},
    {0: (5+R)/48, 2: (9+R)/36, 3: (-231+14*R)/360, 4: (63-7*R)/80},
    {0: (10-R)/42, 2: (-432+92*R)/315, 3: (633-145*R)/90, 4: (-504+115*R)/70, 5: (63-13*R)/35},
    {0: 1/14, 4: (14-3*R)/126, 5: (13-3*R)/63, 6: 1/9},
    {0: 1/32, 4: (91-21*R)/576, 5: 11/72, 6: (-385-75*R)/1152, 7: (63+13*R)/128},
    {0: 1/14, 4: 1/9, 5: (-733-147*R)/2205, 6: (515+111*R)/504, 7: (-51-11*R)/56, 8: (132+28*R)/245},
    {4: (-42+7*R)/18, 5: (-18+28*R)/45, 6: (-273-53*R)/72, 7: (301+53*R)/72, 8: (28-28*R)/45, 9: (49-7*R)/18},
    {0: 1/20, 7: 49/180, 8: 16/45, 9: 49/180, 10: 1/20},
]
# fmt: on
TRIAL_SECONDS = 0.05


def lorenz(u: Fields) -> tuple[Array, ...]:
    x, y, z = u
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def thomas(u: Fields) -> tuple[Array, ...]:
    x, y, z = u
    return 10 * jnp.sin(y) - 0.5 * x, 10 * jnp.sin(z) - 0.5 * y, 10 * jnp.sin(x) - 0.5 * z


def hopf(u: Fields) -> tuple[Array, ...]:
    a, b, clock = u
    growth = clock * (1 / 500) - a * a - b * b
    return a * growth - b, b * growth + a, jnp.ones_like(clock)


def seven_bodies(u: Fields) -> tuple[Array, ...]:
    """Each of the four fields has a row for each body."""
    x, y, vx, vy = u
    dx, dy = x[None] - x[:, None], y[None] - y[:, None]
    square = dx * dx + dy * dy + jnp.eye(7)[:, :, None]
    pull = jnp.arange(1.0, 8.0)[None, :, None] / (square * jnp.sqrt(square))
    return vx, vy, (dx * pull).sum(1), (dy * pull).sum(1)


def neighbours(u: Array, mode: str) -> list[tuple[Array, Array]]:
    """The low and high neighbour along each axis but the batch's."""
    pairs = []
    for axis in range(1, u.ndim):
        padded = jnp.pad(u, [(int(other == axis),) * 2 for other in range(u.ndim)], mode)
        low, high = (jax.lax.slice_in_dim(padded, at, at + u.shape[axis], axis=axis) for at in (0, 2))
        pairs.append((low, high))
    return pairs


def grid_slope(name: str, h: float) -> Slope:
    def laplace(u: Array, mode: str) -> Array:
        return (sum(low + high for low, high in neighbours(u, mode)) - 2 * (u.ndim - 1) * u) * h**-2

    def gradient(u: Array, mode: str) -> list[Array]:
        return [(high - low) * (0.5 / h) for low, high in neighbours(u, mode)]

    def burgers(fields: Fields) -> tuple[Array, ...]:
        (v,) = fields
        return (0.01 * laplace(v, "wrap") - v * gradient(v, "wrap")[0],)

    def diffusion_reaction(fields: Fields) -> tuple[Array, ...]:
        u, v = fields
        return 0.001 * laplace(u, "edge") + u - u**3 - 0.005 - v, 0.005 * laplace(v, "edge") + u - v

    def shallow_water(fields: Fields) -> tuple[Array, ...]:
        e, u, v = fields
        (ex, ey), (ux, uy), (vx, vy) = gradient(e, "reflect"), gradient(u, "constant"), gradient(v, "constant")
        return (
            -(0.5 + e) * (ux + vy) - u * ex - v * ey,
            0.1 * laplace(u, "constant") - u * ux - v * uy - 9.80665 * ex - 0.01 * u,
            0.1 * laplace(v, "constant") - u * vx - v * vy - 9.80665 * ey - 0.01 * v,
        )

    def brusselator(fields: Fields) -> tuple[Array, ...]:
        u, v = fields
        gain = u * (u * v - 3)
        return 0.002 * laplace(u, "edge") + gain + 1 - u, 0.002 * laplace(v, "edge") - gain

    slopes = {"burgers": burgers, "diffusion": diffusion_reaction, "shallow": shallow_water, "brusselator": brusselator}
    return slopes[name.split("-")[0]]


def solver(slope: Slope, rows: list[dict[int, float]], size: float, stacked: bool, unroll: int) -> Any:
    def step(u: Fields) -> Fields:
        slopes: list[Fields] = []
        state = u
        for row in rows:
            slopes.append(jnp.stack(slope(state)) if stacked else slope(state))
            state = u
            for j, weight in row.items():
                state = jax.tree.map(lambda a, k, w=weight: a + size * w * k, state, slopes[j])
        return state

    def steps(_: int, u: Fields) -> Fields:
        for _ in range(unroll):
            u = step(u)
        return u

    return jax.jit(lambda u, count: jax.lax.fori_loop(0, count // unroll, steps, u))


def seconds_for_each_step(solve: Any, start: Fields) -> float:
    def timed(count: int) -> float:
        began = time.perf_counter()
        jax.block_until_ready(solve(start, count))
        return time.perf_counter() - began

    count = 4
    timed(count)
    while timed(count) < TRIAL_SECONDS:
        count *= 2
    return min(timed(count) for _ in range(3)) / count


def trials(task: dict[str, Any]) -> Iterator[tuple[float, Any, Fields]]:
    name, shape, values = task["name"], task["shape"], jnp.array(task["start"])
    rows = RK8 if name.startswith(("hopf", "burgers")) else RK4
    odes: dict[str, Slope] = {"lorenz": lorenz, "thomas": thomas, "hopf": hopf, "seven-bodies": seven_bodies}
    on_gpu = [task["gpu_slices"]] if task["gpu_slices"] else []
    if shape:
        slope, unrolls = grid_slope(name, task["spacing"]), [1, 4] if on_gpu else [1]
        batches = on_gpu or [batch for batch in (1, 4, 32) if batch == 1 or batch * values.size < 200_000]
        starts = [(n, jnp.repeat(values.reshape(-1, 1, *shape), n, axis=1)) for n in batches]
    else:
        slope, unrolls = odes[name], [1, 2] if values.size == 3 and rows is RK4 else [1]
        fields = values.reshape(4, 7, 1) if name == "seven-bodies" else values[:, None]
        starts = [(n, jnp.repeat(fields, n, axis=-1)) for n in on_gpu or (8, 32, 128, 512)]
        unrolls += [4] if on_gpu else []
    for stacked in (False, True):
        for unroll in unrolls:
            solve = solver(slope, rows, task["size"], stacked, unroll)
            for batch, array in starts:
                start = array if stacked else tuple(array)
                yield seconds_for_each_step(solve, start) / batch, solve, start


def ensemble(task: dict[str, Any]) -> tuple[float, list[float]]:
    """Seconds for all the randomised FitzHugh-Nagumo paths, and their spread at the end."""
    size, paths = task["size"], task["paths"]

    def slope(u: Fields) -> tuple[Array, ...]:
        a, b = u
        return 3 * (a - a**3 / 3 + b), -(a - 0.2 + 0.2 * b) / 3

    def trial(generator: str, batch: int) -> tuple[float, list[float]]:
        step = solver(slope, RK4, size, stacked=True, unroll=1)

        def noisy(u: Array, key: Array) -> tuple[Array, None]:
            return step(u, 1) + size**4.5 * jax.random.normal(key, u.shape), None

        def group(key: Array) -> Array:
            start = jnp.repeat(jnp.array(task["start"], dtype=float)[:, None], batch, axis=1)
            return jax.lax.scan(noisy, start, jax.random.split(key, task["steps"]))[0]

        solve = jax.jit(lambda keys: jax.lax.map(group, keys).std(axis=(0, 2)))
        keys = jax.random.split(jax.random.key(0, impl=generator), paths // batch)
        spread = solve(keys).tolist()
        return min(timeit.repeat(lambda: solve(keys).block_until_ready(), number=1, repeat=3)), spread

    return min(trial(generator, batch) for generator in ("threefry2x32", "rbg") for batch in (40, 500, paths))


def main() -> None:
    task = json.load(sys.stdin)
    if task["name"] == "ensemble":
        json.dump(ensemble(task), sys.stdout)
        return
    seconds, solve, start = min(trials(task), key=lambda trial: trial[0])
    end = jnp.stack(solve(start, task["steps"]))
    json.dump([seconds, (end[:, 0] if task["shape"] else end[..., 0]).ravel().tolist()], sys.stdout)


if __name__ == "__main__":
    main()
