"""What goes into the call or the launch that the cursor is in."""

from typing import NamedTuple

from cuda_lsp.ide.names import cursor
from cuda_lsp.ide.names.declared import FUNCTIONS
from cuda_lsp.ide.names.meaning import meaning_at
from cuda_lsp.ide.names.scope import anchor_around
from cuda_lsp.ide.names.spelling import declaration_of
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.brackets import Span, closing, opening_of, split_commas
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Source

_MOST_OVERLOADS = 12
_OPEN_CHEVRONS = regex(r"<<<(?![^;]*>>>)[^;{}]*\Z")
_PLACES = {
    "dim3 grid": "The blocks. `y` and `z` may be at most 65,535, and no extent may be 0.",
    "dim3 block": "The threads of each block: at most 1,024 in all, and best a multiple of 32.",
    "size_t sharedBytes = 0": "The size of the kernel's `extern __shared__` array, in bytes.",
    "cudaStream_t stream = 0": "The stream. To give one, give the shared bytes too.",
}


class Signature(NamedTuple):
    label: str
    parameters: list[Span]
    """Their ranges in the label."""
    text: str = ""
    notes: tuple[str, ...] = ()
    """One for each parameter, if there are any."""


class Help(NamedTuple):
    signatures: list[Signature]
    argument: int
    is_configuration: bool = False


def signature_help(project: Project, source: Source, offset: int) -> Help | None:
    """Returns the signatures of the innermost open call whose callee is known, or of an open `<<<`."""
    start = anchor_around(source, offset).start
    code = cursor.without_directives(source.code[start:offset]) if start else source.code[:offset]
    chevrons = _OPEN_CHEVRONS.search(code)
    for opening in reversed(cursor.brackets_of(code).open):
        if chevrons and opening < chevrons.start():
            break
        if code[opening] == "{" and ";" in code[opening:]:
            return None
        if code[opening] == "(" and (signatures := _signatures(project, source, start + opening)):
            argument = _argument(code[opening + 1 :])
            return Help(sorted(signatures, key=lambda each: len(each.parameters) <= argument), argument)
    if chevrons is None:
        return None
    label = f"<<<{', '.join(_PLACES)}>>>"
    places = [(label.index(place), label.index(place) + len(place)) for place in _PLACES]
    return Help([Signature(label, places, "", tuple(_PLACES.values()))], _argument(code[chevrons.start() + 3 :]), True)


def _argument(typed: str) -> int:
    """Which one is being typed. Commas inside a bracket that is still open do not count."""
    still_open = cursor.brackets_of(typed).open
    typed = f"{typed[: still_open[0]] if still_open else typed} _"
    return len(split_commas(typed, 0, len(typed))) - 1


def _signatures(project: Project, source: Source, opening: int) -> list[Signature]:
    code, end = source.code, cursor.token_end(source.code, opening)
    if code.endswith(">>>", 0, end):
        end = cursor.token_end(code, max(0, code.rfind("<<<", 0, end)))
    if code.endswith(">", 0, end):
        end = cursor.token_end(code, max(0, opening_of(code, end - 1)))
    meaning = meaning_at(project, source, end)
    if meaning is None or meaning.place.end != end or (meaning.declares and meaning.symbols[0].kind != "variable"):
        return []
    if meaning.symbols and not meaning.declares:
        callable_ = (symbol for symbol in meaning.symbols[:_MOST_OVERLOADS] if symbol.kind in (*FUNCTIONS, "macro"))
        found = [_signature(declaration_of(symbol), symbol.name) for symbol in callable_]
    else:
        found = [_signature(entry.signature, entry.name, entry.text) for entry in meaning.entries]
    return list({each.label: each for each in found if each}.values())


def _signature(declaration: str, name: str, text: str = "") -> Signature | None:
    after = (cursor.after_template_arguments(declaration, at + len(name)) for at in word_offsets(declaration, name))
    opening = next((declaration.find("(", at) for at in after if declaration[at:].lstrip().startswith("(")), -1)
    end = closing(declaration, opening) if opening >= 0 else -1
    if end < 0:
        return None
    spans = split_commas(declaration, opening + 1, end - 1) if declaration[opening + 1 : end - 1].strip() else []
    trimmed = [(last - len(declaration[first:last].lstrip()), last) for first, last in spans]
    return Signature(declaration[:end], trimmed, text)
