"""The commands in the README and the tutorial run as they stand, but on a port of the test's own."""

import os
import re
import socket
import subprocess
import sys

import pytest
from conftest import BINARY, PATIENCE, ROOT

# A reader has the server in a terminal of its own. Building and testing are left to the steps of CI that do so.
PRELUDE = r"""
set -euxo pipefail
trap 'kill $(jobs -p); wait' EXIT
paratime() {
    if [[ $1 == serve ]]; then
        "$BINARY" "$@" 2>log &
        until "$BINARY" health 2>/dev/null; do sleep 0.05; done
    else
        "$BINARY" "$@"
    fi
}
cargo() {
    case "$*" in
        "run --release -- "*) paratime "${@:4}" ;;
        "test --workspace" | "install --locked --path crates/paratime") ;;
        *) return 1 ;;
    esac
}
curl() { command curl --fail-with-body --no-progress-meter "$@"; }
"""


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def run_page(page, folder):
    """Runs a page's blocks of shell and Python in order, in one shell, and gives what they print.

    That must include each of its blocks of text.
    """
    address, script = free_address(), ""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    for language, code in blocks:
        script += code if language == "sh" else f"python3 - <<'PYTHON'\n{code}PYTHON\n"
    script = PRELUDE + ("" if "serve" in script.split() else "paratime serve\n") + script
    (folder / "examples").symlink_to(ROOT / "examples")
    settings = {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "BINARY": str(BINARY),
        "PARATIME_LISTEN": address,
        "PARATIME_SERVER": f"http://{address}",
    }
    command = ["bash", "-c", script.replace("localhost:8080", address)]
    done = subprocess.run(
        command, cwd=folder, env=settings, capture_output=True, text=True, timeout=3 * PATIENCE, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]
    for text in re.findall(r"^```text\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL):
        assert text in done.stdout
    return done.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_first_commands(page, tmp_path):
    printed = run_page(page, tmp_path)
    assert "event: end" in printed
    assert '"converged":true' in printed
    assert (tmp_path / "solution.csv").read_text().startswith("t,x,y,z\n")


def test_the_tutorial_prints_what_it_says(tmp_path):
    run_page("docs/tutorial.md", tmp_path)
    assert (tmp_path / "front/space-time.svg").exists()
