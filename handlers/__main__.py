"""`python -m handlers`: the `chronos` command, where only requirements.txt was installed."""

import sys

from handlers.cli import main

sys.exit(main())
