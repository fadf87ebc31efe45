"""The only place that decides what is reported.

A detector says what one run showed, and where each of its numbers came from. `idioms/` clears what is known to be
harmless, `rulings.py` reads the origins of the rest, and `provisions.py` knows the inputs that code provides for.
`CUDA_LSP_DUMP=judge` shows each candidate and what became of it.
"""
