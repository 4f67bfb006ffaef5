"""Runs the probes of `probes` natively and in the VM, and notes each site's state at each step.

Each site is warmed on one input, and then fed every other input, or sees every change.
"""

import builtins
import contextlib
import functools
import gc
import textwrap
import warnings
from dataclasses import dataclass
from types import CodeType

import refvm
from refvm.interpreter.code import BASES, NAMES, NUMBERS
from refvm.quickening.counters import COOLDOWN_VALUE, STEP, WARMUP
from refvm.quickening.families import FAMILIES

COUNTED = {NUMBERS[family.name] for family in FAMILIES if family.counted}
PLAIN = (bool, int, float, str, bytes)


@dataclass(frozen=True)
class Probe:
    """Each body is that of a function of `a` and `b`. Each input gives `a`, or both."""

    bodies: str
    inputs: str
    changes: str = ""
    setup: str = ""


def lines(text):
    return [line.replace(" ;; ", "\n") for line in textwrap.dedent(text).splitlines() if line]


def nested(code):
    yield code
    for const in code.co_consts:
        if type(const) is CodeType:
            yield from nested(const)


def states(code, units):
    """The instruction and counter of each adaptive site of `code`."""
    found = []
    for at in range(0, len(code.co_code), 2):
        if code.co_code[at] in COUNTED:
            counter = int.from_bytes(units[at + 2 : at + 4], "little") if units else WARMUP
            found.append((NAMES[(units or code.co_code)[at]], *divmod(counter, STEP)))
            assert BASES[NUMBERS[found[-1][0]]] == code.co_code[at]
    return found


class Sweep:
    def __init__(self, probe, execute, adaptive_code):
        self.probe, self.execute, self.adaptive_code = probe, execute, adaptive_code
        self.namespace = {"__name__": "probe", "__builtins__": vars(builtins)}
        self.execute(compile(textwrap.dedent(probe.setup), "<setup>", "exec"), self.namespace)
        self.steps = {}

    def define(self, body):
        """A function with fresh sites, and its code."""
        source = "def site(a, b=None):\n" + textwrap.indent(body, "    ")
        module = compile(source, "<probe>", "exec")
        self.execute(module, self.namespace)
        return self.namespace["site"], list(nested(module))[1:]

    def step(self, case, label, site, arguments, times=1):
        function, codes = site
        for _ in range(times):
            try:
                value = function(*arguments)
                result = value if type(value) in PLAIN and value == value else type(value).__name__
            except Exception as error:
                result = type(error).__name__
        sample = [state for code in codes for state in states(code, self.adaptive_code(code))]
        self.steps.setdefault(case, []).append((label, sample, result))

    def run(self):
        makers = {text: self.define(f"return {text},")[0] for text in lines(self.probe.inputs)}
        changes = {text: self.define(text)[0] for text in lines(self.probe.changes)}
        for body in lines(self.probe.bodies):
            inputs = {text: make(None) for text, make in makers.items()}
            for text, arguments in inputs.items():
                case, site = (body, text), self.define(body)
                self.step(case, "warm", site, arguments, times=3)
                for other in inputs:
                    self.step(case, other, site, inputs[other])
                for change in changes:
                    self.try_change((body, text, change), makers[text](None), changes[change])
        return self.steps

    def try_change(self, case, arguments, change):
        site = self.define(case[0])
        self.step(case, "warm", site, arguments, times=3)
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            change(*arguments)
            self.step(case, "changed", site, arguments)
            self.step(case, "settled", site, arguments, times=COOLDOWN_VALUE + 3)


def in_one_chunk(function):
    """Calls miss where the data stack crosses into a new chunk; a huge frame leaves room."""
    with warnings.catch_warnings(action="ignore"):
        return function()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=140_000)


@functools.cache
def sweep(probe):
    """CPython's steps, the VM's steps, and the VM's sites."""
    native = in_one_chunk(lambda: Sweep(probe, exec, lambda code: code._co_code_adaptive).run())
    with refvm.Machine("quick") as machine:
        ours = in_one_chunk(lambda: Sweep(probe, machine.execute, machine.tier.adaptive_code).run())
    with warnings.catch_warnings(action="ignore"):
        gc.collect()
    return native, ours, machine.tier.sites()


def mispredictions(probe):
    """The first step of each case at which the VM's sites are not as CPython's."""
    native, ours, _ = sweep(probe)
    found = []
    for case, steps in native.items():
        for (label, expected, _), (_, actual, _) in zip(steps, ours[case], strict=False):
            if expected != actual:
                pair = next(p for p in zip(expected, actual, strict=True) if p[0] != p[1])
                found.append((*case, label, *pair))
                break
    return found
