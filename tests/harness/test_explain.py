"""`fuzzvm explain` on scripts that diverge. What it says of sites is in test_deopts."""

# On 3.11.0, which has the fewest engines to prove.
FOREIGN_SLOT = """
class A:
    __slots__ = "x"
class B:
    __slots__ = "y"
    alias = A.x
def f(b):
    b.y = 1
    try:
        return b.alias
    except TypeError:
        pass
print([f(B()) for _ in range(20)][-1])
"""


def test_the_script_is_reduced_and_its_evidence_is_in_the_json(cli, write):
    ran = cli("explain", "--target", "3.11.0", "--json", write(FOREIGN_SLOT))
    [record] = ran.records
    assert ran.status == 3  # no site can be followed there
    assert {"file", "target", "deopts", "sites", "signals"} <= record.keys()
    assert "assert " in record["reproducer"]
    assert record["evidence"]["releases"]["3.11.0"] is True
    assert record["no_evidence"] is None


def test_a_script_that_cannot_be_minimized_gets_the_reason(cli, write, tmp_path):
    script = write(f"open({str(tmp_path / 'log')!r}, 'w').close()\n{FOREIGN_SLOT}")
    lines = cli("explain", "--target", "3.11.0", script).out.splitlines()
    assert any(line.startswith("It diverges (result, blame: specializer)") for line in lines)
    assert lines[-1].startswith("no evidence: ")
    assert "needs more than a scratch folder" in lines[-1]
