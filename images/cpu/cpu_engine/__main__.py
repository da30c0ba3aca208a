import sys

from cpu_engine.serve import main

sys.exit(main(sys.argv[1:]))
