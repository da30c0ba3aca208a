"""Where the lab keeps things."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
CHART = REPO / "charts" / "tts-operator"
KUBECONFIG = REPO / ".lab" / "kubeconfig"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tts-operator" / "lab"

# Running clusters belong to the machine, not to a checkout: any checkout can find and remove one.
STATE = Path("/run/tts-operator-lab")
