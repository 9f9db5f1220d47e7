"""A resonance curve, from Python: many jobs at once, with their solutions read into NumPy.

Start `paratime serve`, and then run this with `requests` and `numpy` installed. It takes the same
PARATIME_SERVER and PARATIME_TOKEN as the command line.
"""

import io
import os

import numpy as np
import requests

JOBS = os.environ.get("PARATIME_SERVER", "http://127.0.0.1:8080").rstrip("/") + "/v1/jobs"
DAMPING = 0.2

session = requests.Session()
if token := os.environ.get("PARATIME_TOKEN"):
    session.headers["Authorization"] = f"Bearer {token}"


def checked(reply: requests.Response) -> requests.Response:
    """Every error is JSON, and its `detail` says what to change."""
    if not reply.ok:
        raise SystemExit(reply.json()["detail"])
    return reply


def submit(frequency: float) -> str:
    """Queues a damped oscillator that is driven at this frequency, and gives the job's id."""
    spec = {
        "name": f"Driven at {frequency}",
        "problem": {
            "equations": {"x": "v", "v": "cos(omega*t) - gamma*v - x"},
            "parameters": {"omega": frequency, "gamma": DAMPING},
            "initial": {"x": 0, "v": 0},
            "time": [0, 200],
        },
        "coarse": {"steps": 640},
        "fine": {"steps": 1e6},
        "output": {"samples": 20001},
    }
    return str(checked(session.post(JOBS, json=spec)).json()["id"])


def amplitude(job: str) -> float:
    # The server holds each reply until the job has ended, or for a minute.
    while not checked(session.get(f"{JOBS}/{job}", headers={"Prefer": "wait=60"})).json()["finished_at"]:
        pass
    # Fetch only x, and only once the start has died away. A failed job says why here.
    reply = checked(session.get(f"{JOBS}/{job}/solution.npz", params={"variables": "x", "from": "150"}))
    return float(np.abs(np.load(io.BytesIO(reply.content))["x"]).max())


def main() -> None:
    # Submitting them all first lets the server run them side by side.
    jobs = {frequency: submit(frequency) for frequency in [0.5, 0.9, 1.0, 1.1, 1.5]}
    print("frequency  amplitude  exact")
    for frequency, job in jobs.items():
        exact = 1 / np.hypot(1 - frequency**2, DAMPING * frequency)
        print(f"{frequency:9.1f}  {amplitude(job):9.3f}  {exact:5.3f}")


if __name__ == "__main__":
    main()
