"""The differential tester of `ndweave.np`: random calls of every function, beside NumPy's."""
