"""Only what moves on the reference side is hidden."""

import pytest

from fuzzvm.compare.noise import Noise
from fuzzvm.worker.protocol import Outcome


def noise_of(first, *others):
    noise = Noise(Outcome(stdout=first.encode()))
    for text in others:
        noise.learn(Outcome(stdout=text.encode()))
    return noise


@pytest.mark.parametrize(
    ("references", "right", "wrong"),
    [
        (["sum 45 in 0.3s\n", "sum 45 in 0.4s\n"], "sum 45 in 12.5s\n", "sum 46 in 0.3s\n"),
        (["12:30:05 a\n", "12:30:06 a\n"], "13:00:00 a\n", "12:30:05 b\n"),
        (["t= 9.9 ok\n", "t=10.0 ok\n"], "t=100.1 ok\n", "t= 9.9 no\n"),
        (["7,0.25\n", "7,0.5\n"], "7,1e-05\n", "8,0.25\n"),
        (["id 3f2a-9 ok\n", "id b-77c0 ok\n"], "id 1 ok\n", "id 3f2a-9 no\n"),
        (["a 1\nx\nz\n", "a 2\nx\nx\nx\nz\n"], "a 3\nx\nx\nz\n", "a 1\nx\ny\n"),
        (["0.1\n5\n", "0.2\n5\n"], "0.3\n5\n", "0.1\n6\n"),
        (["0.1\n", "0.2\n"], "0.3\n", "0.1\nmore\n"),
    ],
)
def test_what_stands_beside_noise_is_still_compared(references, right, wrong):
    noise = noise_of(*references)
    assert noise.differences(Outcome(stdout=right.encode())) == []
    assert noise.differences(Outcome(stdout=wrong.encode())) != []


def test_a_run_that_is_cut_short_excuses_only_the_same_ending():
    noise = noise_of("a\nb\n")
    too_slow = Outcome(stdout=b"a\n", status=1, exception="AssertionError(lines=[3])")
    noise.learn(too_slow)
    assert noise.differences(too_slow) == []
    assert noise.differences(Outcome(stdout=b"a\nc\n")) == [("stdout", 1)]
    assert noise.differences(Outcome(stdout=b"a\n", status=1, exception="TypeError(lines=[3])"))
