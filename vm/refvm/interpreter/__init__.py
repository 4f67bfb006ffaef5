"""The generic interpreter: frames, the dispatch loop, and every instruction in its plain form.

Start with `frame` for the registers, then `dispatch` for the loop, then `instructions`.
"""
