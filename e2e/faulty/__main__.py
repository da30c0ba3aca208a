import sys

from cpu_engine.serve import main
from e2e.faulty.server import FaultyServer

sys.exit(main(sys.argv[1:], FaultyServer))
