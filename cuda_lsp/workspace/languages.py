"""Tells from a file's name whether it is C, C++ or Python."""

from cuda_lsp.syntax.patterns import regex

SOURCE_SUFFIXES = (
    *(".cu", ".cuh", ".hip", ".c", ".cc", ".cpp", ".cxx", ".c++"),
    *(".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tpp", ".tcc", ".txx", ".icc"),
)
NOTEBOOK_SUFFIX = ".ipynb"
PYTHON_SUFFIXES = (".py", NOTEBOOK_SUFFIX)
_OTHER_SUFFIXES = tuple(
    ".py .pyi .pyx .pxd .ipynb .md .markdown .rst .tex .html .org .patch .diff .json .yaml .yml .toml .xml .cmake .sh"
    " .rs .go .java .scala .kt .cs .js .ts .jl .lua .rb .r .m .hs .nim .zig .f .f90 .cuf .ptx".split()
)
_PROGRAM = regex(r"(?is)(.*\.(?:py|ipynb))#program-\d+\.cu")
_EMBEDDING = ((b"__global__",), (b"%%cu",), (b"%%writefile", b".cu"), (b"load_inline", b"cuda_sources"))
_KERNEL = regex(
    r"(?m)^(?![ \t]*(?://|/?\*)).*?(?:__global__\s|@(?:numba\.)?cuda\.jit|(?i:attributes\(global\))|\.entry\s)"
)


def is_source(path: str) -> bool:
    """Whether a file is surely C or C++. Only these are found in folders, and only these are edited on disk."""
    return path.lower().endswith(SOURCE_SUFFIXES)


def is_python(path: str) -> bool:
    """Whether a file is a Python script, a notebook or one of its cells, whose strings may hold CUDA."""
    return path.lower().endswith(PYTHON_SUFFIXES)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(NOTEBOOK_SUFFIX)


def may_embed_cuda(data: bytes) -> bool:
    """Whether a script has the words of embedded CUDA. This is all that a Python file with none ever costs."""
    return any(all(word in data for word in words) for words in _EMBEDDING)


def program_path(script: str, number: int) -> str:
    """The name under which the engine reads one of a script's CUDA sources. No file has it."""
    return f"{script}#program-{number}.cu"


def script_of_program(path: str) -> str | None:
    return found[1] if "#" in path and (found := _PROGRAM.fullmatch(path)) else None


def is_embedded(path: str) -> bool:
    """Whether a path is that of a script, or of a program in one."""
    return is_python(path) or script_of_program(path) is not None


def is_other_language(path: str) -> bool:
    """Whether a file is surely not C or C++. One that may be, such as `kernel.cu.in`, is checked if it is named."""
    return path.lower().endswith(_OTHER_SUFFIXES)


def defines_a_kernel(data: bytes) -> bool:
    """Whether a text in any language seems to hold a kernel, be it in a string."""
    return _KERNEL.search(data.decode("latin-1")) is not None
