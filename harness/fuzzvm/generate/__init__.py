"""Programs as trees: growing, mutating, printing and reducing them.

Programs are grown inside the target, so all but `client` and `syntax` keep to the standard library.
"""
