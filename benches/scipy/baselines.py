"""SciPy on one problem at many tolerances, with each of its schemes that suits it.

It reads its task from standard input, and answers in JSON.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import odeint, solve_ivp

Array = Any
Function = Callable[[float, Array], Array]

ROUNDS = 3

# A scheme is not tried at tighter tolerances once a solve takes this long.
LONGEST_SECONDS = 0.15

HIRES = np.array([
    [-1.71, 0.43, 8.32, 0, 0, 0, 0, 0],
    [1.71, -8.75, 0, 0, 0, 0, 0, 0],
    [0, 0, -10.03, 0.43, 0.035, 0, 0, 0],
    [0, 8.32, 1.71, -1.12, 0, 0, 0, 0],
    [0, 0, 0, 0, -1.745, 0.43, 0.43, 0],
    [0, 0, 0, 0.69, 1.71, -0.43, 0.69, 0],
    [0, 0, 0, 0, 0, 0, -1.81, 0],
    [0, 0, 0, 0, 0, 0, 1.81, 0],
])
REACTION = np.array([0, 0, 0, 0, 0, -280.0, 280.0, -280.0])
MASSES = np.arange(1.0, 8.0)


def hires(_: float, y: Array) -> Array:
    slope = HIRES @ y + REACTION * (y[5] * y[7])
    slope[0] += 0.0007
    return slope


def hires_jacobian(_: float, y: Array) -> Array:
    jacobian = HIRES.copy()
    jacobian[:, 5] += REACTION * y[7]
    jacobian[:, 7] += REACTION * y[5]
    return jacobian


def rober(_: float, y: Array) -> Array:
    a, b, c = y.tolist()
    first, second = 0.04 * a - 1e4 * b * c, 3e7 * b * b
    return [-first, first - second, second]


def rober_jacobian(_: float, y: Array) -> Array:
    _, b, c = y.tolist()
    return np.array([[-0.04, 1e4 * c, 1e4 * b], [0.04, -1e4 * c - 6e7 * b, -1e4 * b], [0, 6e7 * b, 0]])


def arenstorf(_: float, state: Array) -> Array:
    mu = 0.012277471
    x, y, u, v = state.tolist()
    earth = (1 - mu) / ((x + mu) ** 2 + y * y) ** 1.5
    moon = mu / ((x - 1 + mu) ** 2 + y * y) ** 1.5
    return [u, v, x + 2 * v - earth * (x + mu) - moon * (x - 1 + mu), y - 2 * u - (earth + moon) * y]


def seven_bodies(_: float, u: Array) -> Array:
    places = u[:7] + 1j * u[7:14]
    offsets = places - places[:, None]
    cubes = np.abs(offsets) ** 3
    cubes.flat[::8] = 1
    pulls = (offsets / cubes) @ MASSES
    return np.concatenate([u[14:], pulls.real, pulls.imag])


PROBLEMS: dict[str, tuple[Function, Function | None, list[str]]] = {
    "hires": (hires, hires_jacobian, ["odeint", "LSODA", "Radau", "BDF"]),
    "rober": (rober, rober_jacobian, ["odeint", "LSODA", "Radau", "BDF"]),
    "arenstorf": (arenstorf, None, ["odeint", "LSODA", "DOP853", "RK45"]),
    "seven-bodies": (seven_bodies, None, ["odeint", "LSODA", "DOP853", "RK45"]),
}


def run(task: dict[str, Any], scheme: str, rtol: float) -> tuple[float, list[float]]:
    slope, jacobian, _ = PROBLEMS[task["name"]]
    span, start = [0, task["end"]], np.array(task["start"], dtype=float)
    options = {"rtol": rtol, "atol": task["atol_share"] * rtol}
    started = time.perf_counter()
    if scheme == "odeint":
        end = odeint(slope, start, span, Dfun=jacobian, tfirst=True, mxstep=10**7, **options)[-1]
    else:
        if jacobian:
            options["jac"] = jacobian
        end = solve_ivp(slope, span, start, method=scheme, **options).y[:, -1]
    return time.perf_counter() - started, np.nan_to_num(end).tolist()


def main() -> None:
    warnings.simplefilter("ignore")
    task = json.load(sys.stdin)
    answer: dict[str, list[dict[str, Any]]] = {}
    for scheme in PROBLEMS[task["name"]][2]:
        for rtol in task["rtols"]:
            seconds, end = min(run(task, scheme, rtol) for _ in range(ROUNDS))
            answer.setdefault(scheme, []).append({"seconds": seconds, "end": end})
            if seconds > LONGEST_SECONDS:
                break
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
