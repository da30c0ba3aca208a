"""Runs the folder as a package, whatever its name, with none of its modules shadowing others."""

import importlib
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    folder = str(Path(__file__).parent)
    sys.path[:] = [entry for entry in sys.path if Path(entry).absolute() != Path(folder).absolute()]
    package = sys.modules["tts_launcher"] = types.ModuleType("tts_launcher")
    package.__path__ = [folder]
    sys.exit(importlib.import_module("tts_launcher.main").main(sys.argv[1:]))
