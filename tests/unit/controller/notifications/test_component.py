import subprocess
import sys


def test_a_controller_with_no_notifier_loads_nothing_that_sends():
    script = "import sys, controller.manager; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    ours = {
        name.rpartition(".")[2] for name in loaded.split() if name.startswith("controller.notifications.")
    }
    assert ours == {"component", "failures", "flags", "metrics"} and "standardwebhooks" not in loaded
