"""Find programs that CPython runs differently once it has specialized or compiled them."""
