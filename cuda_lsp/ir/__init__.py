"""A function with its template's arguments, lowered once into operations that the executor runs.

`ops.py` lists the operations. `lower.py` is the query that makes them, and lowers the statements.
`expressions.py`, `calls.py` and `names.py` lower the rest, and `rounds.py` sums up what a loop changes.
After lowering, every name is resolved, every declared type is known or None, and each load and store is explicit.
`CUDA_LSP_DUMP=ir` prints the result.
"""
