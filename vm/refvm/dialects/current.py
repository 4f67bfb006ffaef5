"""The dialect of the running interpreter."""

import importlib
import sys

from . import module_name
from .dialect import Dialect

DIALECT: Dialect = importlib.import_module(module_name(sys.version_info[:2])).DIALECT
RULES = DIALECT.rules
