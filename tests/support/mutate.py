"""Random edits of the kind that people make, and some that they do not."""

_TYPED = [
    *"{}()[];,<>\"'\\#*&= \n",
    *'/* */ // <<< >>> :: if else for( return template< struct namespace __global__ __shared__ 0 2048 é R"('.split(),
    "\r\n",
    "\n#if 0\n",
    "\n#ifdef A\n",
    "\n#else\n",
    "\n#endif\n",
    "\n#define N 4\n",
    "\nvoid added() {\n",
    "cudaGetLastError();",
    "k<<<1, 1>>>();",
]


def mutated(text, rng):
    at = rng.randrange(len(text) + 1)
    kind = rng.random()
    if kind < 0.45:
        return text[:at] + rng.choice(_TYPED) + text[at:]
    if kind < 0.7:
        return text[:at] + text[at + rng.choice((1, 1, 2, 8, 40)) :]
    lines = text.split("\n")
    line = rng.randrange(len(lines))
    moved = lines[line] if kind < 0.8 else lines.pop(line)
    if kind < 0.9:
        lines.insert(rng.randrange(len(lines) + 1), moved)
    return "\n".join(lines)
