"""All that touches raw memory or assembles bytecode for the host, the CPython that runs the VM."""
