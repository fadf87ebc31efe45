"""Bounds on the work that one input may cause. All are far above what real code needs."""

NESTING = 2000
"""Brackets, statements and operators inside one another."""
SCOPE_NESTING = 200
"""Namespaces and classes inside one another."""
MACRO_NESTING = 200
EXPANSION_BYTES = 4_000_000
"""Text that macros produce in one declaration."""
UNFOLDED_BYTES = 40_000
"""Text of one declaration with its dispatch macros expanded too. Past this, what they declare is unknown."""
EXPANSIONS = 100_000
"""Macro uses in one declaration."""
TEMPLATE_NESTING = 500
"""Angle brackets open at once."""
EVALUATION_NESTING = 64
"""Constants, templates and `constexpr` calls that depend on one another. Past this, a value is unknown."""
EVALUATIONS = 20_000
"""Such declarations and instances that one function's values may need."""
PARSE_SECONDS = 5.0
"""Time that tree-sitter may take for one declaration."""


class LimitExceeded(Exception):
    """The input is past a limit. The message is for the user."""
