"""Other tools on one of the benchmark's problems, with the same steps or tolerances, and on all cores.

It reads its task from standard input, and answers in JSON. Their compiling is not timed.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import odeint

jax.config.update("jax_enable_x64", True)

Array = Any
Task = dict[str, Any]
Solve = Callable[[], Array]
"""Gives the end state. A state has a row for each variable."""


def cycle(_: Any, __: float, u: Array) -> list[Array]:
    x, v = u
    return [v, 0.5 * (1 - x * x) * v - x]


def rattle(xp: Any, t: float, u: Array) -> list[Array]:
    x, v = u
    stop = xp.where(abs(x) > 1, 20 * (x - xp.sign(x)), 0)
    return [v, xp.where(x > 0, -x, -4 * x) - stop - 0.3 * v + xp.clip(3 * xp.sin(t), -1, 1)]


def neuron(xp: Any, _: float, u: Array) -> list[Array]:
    v, m, h, n = u
    return [
        10 - 120 * m**3 * h * (v - 50) - 36 * n**4 * (v + 77) - 0.3 * (v + 54.4),
        0.1 * (v + 40) / (1 - xp.exp(-(v + 40) / 10)) * (1 - m) - 4 * xp.exp(-(v + 65) / 18) * m,
        0.07 * xp.exp(-(v + 65) / 20) * (1 - h) - h / (1 + xp.exp(-(v + 35) / 10)),
        0.01 * (v + 55) / (1 - xp.exp(-(v + 55) / 10)) * (1 - n) - 0.125 * xp.exp(-(v + 65) / 80) * n,
    ]


def ring(xp: Any, _: float, u: Array) -> list[Array]:
    (phases,) = u
    pull = xp.sin(xp.roll(phases, -1) - phases)
    return [1 + 0.002 * xp.arange(phases.size) + 0.4 * (pull - xp.roll(pull, 1))]


def line(xp: Any, _: float, fields: Array) -> list[Array]:
    def diffusion(u: Array) -> Array:
        padded = xp.concatenate([u[:1], u, u[-1:]])
        return 200 * (padded[2:] + padded[:-2] - 2 * u)

    u, v = fields
    gain = u * (u * v - 3)
    return [1 - u + gain + diffusion(u), diffusion(v) - gain]


def pattern(xp: Any, _: float, fields: Array) -> list[Array]:
    def laplace(u: Array) -> Array:
        return sum(xp.roll(u, 1, axis) + xp.roll(u, -1, axis) for axis in range(u.ndim)) - 2 * u.ndim * u

    u, v = fields
    gain = u * v * v
    return [0.16 * laplace(u) - gain + 0.04 * (1 - u), 0.08 * laplace(v) + gain - 0.1 * v]


EQUATIONS: dict[str, Callable[[Any, float, Array], list[Array]]] = {
    equations.__name__: equations for equations in (cycle, rattle, neuron, ring, line, pattern)
}


def with_jax(task: Task, start: Array, stacked: bool) -> Solve:
    steps = int(task["fine"]["steps"])
    size, equations = task["end"] / steps, EQUATIONS[task["equations"]]

    def step(index: int, u: Array) -> Array:
        def slope(share: Any, last: Array) -> Array:
            at = jax.tree.map(lambda u, k: u + share * size * k, u, last) if share else u
            slopes = equations(jnp, (index + share) * size, at)
            return jnp.stack(slopes) if stacked else slopes

        slopes = [slope(0, None)]
        for share in (0.5, 0.5, 1):
            slopes.append(slope(share, slopes[-1]))
        return jax.tree.map(lambda u, a, b, c, d: u + size / 6 * (a + 2 * (b + c) + d), u, *slopes)

    solve = jax.jit(lambda u: jax.lax.fori_loop(0, steps, step, u if stacked else list(u)))
    return partial(solve.lower(start).compile(), start)


def with_diffrax(task: Task, start: Array, solver: Any) -> Solve:
    term = diffrax.ODETerm(lambda t, u, _: jnp.stack(EQUATIONS[task["equations"]](jnp, t, u)))
    control = diffrax.PIDController(rtol=task["fine"]["rtol"], atol=task["fine"]["atol"])

    def solve(u: Array) -> Array:
        return diffrax.diffeqsolve(term, solver, 0, task["end"], None, u, stepsize_controller=control, max_steps=None).ys

    return partial(jax.jit(solve).lower(start).compile(), start)


def with_lsoda(task: Task, start: Array) -> Solve:
    """The variables of a point lie side by side, which makes the Jacobian of a line banded."""

    def slope(flat: Array, t: float) -> Array:
        return np.array(EQUATIONS[task["equations"]](np, t, flat.reshape(start.T.shape).T)).T.ravel()

    options: dict[str, Any] = {"rtol": task["fine"]["rtol"], "atol": task["fine"]["atol"], "mxstep": 10**8}
    options |= {"ml": len(start), "mu": len(start)} if task["shape"] else {}
    return lambda: odeint(slope, start.T.ravel(), [0, task["end"]], **options)[-1].reshape(start.T.shape).T


def with_py_pde(task: Task, start: Array) -> Solve:
    import pde  # It takes seconds to load.

    grid = pde.UnitGrid(task["shape"], periodic=True)
    equations = pde.PDE({"u": "0.16*laplace(u) - u*v**2 + 0.04*(1 - u)", "v": "0.08*laplace(v) + u*v**2 - 0.1*v"})
    first = pde.FieldCollection([pde.ScalarField(grid, values) for values in start])
    stepper = pde.RungeKuttaSolver(equations).make_stepper(first, dt=task["end"] / task["fine"]["steps"])
    stepper(first.copy(), 0.0, 1.0)

    def solve() -> Array:
        fields = first.copy()
        stepper(fields, 0.0, float(task["end"]))
        return fields.data

    return solve


def peers(task: Task, start: Array) -> Iterator[tuple[str, Solve]]:
    scheme = task["fine"].get("scheme", "switching")
    if "steps" in task["fine"]:
        yield "JAX", with_jax(task, start, stacked=False)
        yield "JAX", with_jax(task, start, stacked=True)
        if task["equations"] == "pattern":
            yield "py-pde", with_py_pde(task, start)
        return
    solvers: dict[str, list[Any]] = {"dopri5": [diffrax.Tsit5], "dop853": [diffrax.Dopri8], "switching": [diffrax.Tsit5, diffrax.Dopri8]}
    for solver in solvers.get(scheme, []):
        yield "diffrax", with_diffrax(task, start, solver())
    if scheme in ("switching", "rodas5p") and task["equations"] in ("line", "neuron"):
        yield "SciPy", with_lsoda(task, start)


def main() -> None:
    task = json.load(sys.stdin)
    shape = [-1, *task["shape"]] if task["equations"] != "ring" else [1, -1]
    answer: dict[str, dict[str, Any]] = {}
    for name, solve in peers(task, np.reshape(task["start"], shape).astype(float)):
        for _ in range(3):
            started = time.perf_counter()
            end = np.ravel(solve())
            seconds = time.perf_counter() - started
            if name not in answer or seconds < answer[name]["seconds"]:
                answer[name] = {"seconds": seconds, "end": np.nan_to_num(end).tolist()}
            if seconds > 0.5:
                break
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
