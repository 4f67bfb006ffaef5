"""All that differs between builds of CPython. Nothing here looks at a version number.

`py313` is the oldest dialect. Each later module has the instructions that its version added, and
lists its changes to older ones, each with a test of whether this build has it. A build from between
two releases has some of them. `current` puts them together, `behaviour` asks the build about the
details that its bytecode does not show, and `rules` are how it specializes.
"""
