"""What the name at a place means, for navigation, completion and hover.

An editor asks about any token, often in half-typed code. So `cursor` reads the text around the place, and `scope` finds
the locals there. `named` asks `sema/`, in a context that may guess, and adds the declarations that have no tree.
`meaning` says whether an answer is sure. `families` joins the declarations of one thing, `references` finds its uses,
and `rename` goes ahead only if each doubt can be settled.
"""
