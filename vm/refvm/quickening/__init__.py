"""The quick tier: instructions that rewrite themselves, as CPython's do.

It answers two questions at each site, and keeps them apart:

* Prediction: will CPython hit here? *Guards* mirror CPython's, bugs and all, and drive the counter.
* Audit: is what CPython cached still what the generic instruction would do? *Audits* are ours. When
  one fails the hit is unsound; the VM says so and runs the generic instruction.

Start with `definitions`, then any module of `families`.
"""
