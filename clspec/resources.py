"""Where the shipped files are."""

import os

PACKAGE = os.path.dirname(os.path.abspath(__file__))

# A wheel holds the templates inside the package; a checkout has them beside it.
TEMPLATES = os.path.join(PACKAGE, "templates")
if not os.path.isdir(TEMPLATES):
    TEMPLATES = os.path.join(os.path.dirname(PACKAGE), "templates")
