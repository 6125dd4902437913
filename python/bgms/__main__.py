"""``python -m bgms`` is the command ``bgms``."""

import sys

from bgms.cli import main

sys.exit(main())
