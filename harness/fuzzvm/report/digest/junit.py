"""JUnit XML: a test for each finding and each engine. Only a new finding fails."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzvm.report import needs
from fuzzvm.report.digest.model import Case, Digest
from fuzzvm.report.digest.words import counted
from fuzzvm.report.markup import printable_lines
from fuzzvm.report.text import excerpt, printable

_OTHERS_SHOWN = 10
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def as_junit(digest: Digest, *, fail_on_deopt: bool = False) -> str:
    root = Element("testsuites", name="fuzzvm")
    name = printable(" ".join(["fuzzvm", *digest.campaign.targets]))
    suite = SubElement(root, "testsuite", name=name, time=f"{digest.campaign.cpu_seconds:.3f}")
    for case in digest.cases:
        _add_finding(suite, case, fail_on_deopt)
    for engine, programs in digest.engines.items():
        test = _add_test(suite, "engines", engine)
        if not programs:
            SubElement(test, "skipped", message="it ran no program")
        SubElement(test, "system-out").text = counted(programs, "program")
    for notice in digest.notices:
        text = ": ".join(filter(None, [notice.message, notice.detail]))
        test = _add_test(suite, "campaign", text)
        SubElement(test, "error" if notice.is_error else "skipped", message=printable(text))
    if not len(suite):
        SubElement(_add_test(suite, "campaign", "search"), "skipped", message=digest.headline)
    for element in (root, suite):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(suite.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # Jenkins' junit-10 schema has it only on a suite
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _add_test(suite: Element, group: str, name: str) -> Element:
    classname = printable(f"fuzzvm.{group}")
    return SubElement(suite, "testcase", classname=classname, name=printable(name), time="0")


def _add_finding(suite: Element, case: Case, fail_on_deopt: bool) -> None:
    finding = case.finding
    # Two findings may have one title, and a dashboard tells tests apart by their names.
    name = f"{finding.title} [{finding.signature}]" if finding.title else finding.signature
    test = _add_test(suite, "deopts" if case.is_deopt else "findings", name)
    lines = [
        f"{case.title} on {case.targets}",
        f"expected, as on {finding.reference}: {finding.expected}",
        f"actual, on {finding.engine}: {finding.actual}",
        *(
            f"also shown by this {need.dimension}: {each}"
            for need in (case.region.needs if case.region else ())
            for each in needs.other_values(need, _OTHERS_SHOWN)
        ),
        *(f"also: {each}" for each in case.other_titles),
        *filter(None, [case.resemblance]),
        f"$ cd findings/{finding.id}",
        f"$ {case.command}",
    ]
    if case.known or (case.is_deopt and not fail_on_deopt):
        why = case.label + ", but only a deopt finding" * (not case.known)
        SubElement(test, "skipped", message=why)
        body = SubElement(test, "system-out")
    else:
        message = f"{printable(case.title)}: {excerpt(finding.actual)}"
        body = SubElement(test, "failure", type=printable(finding.kind), message=message)
    body.text = "\n".join([*map(printable, lines), "", printable_lines(case.reproducer)])
