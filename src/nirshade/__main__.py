import sys

from nirshade.cli import main

sys.exit(main())
