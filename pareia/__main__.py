import sys

from pareia.cli import main

sys.exit(main())
