import json
import subprocess
import sys

_LAZILY = "from cuda_lsp.server.lazy_types import import_lsprotocol; import_lsprotocol()\n"
_DESCRIBE = """
import attrs, json
from lsprotocol import converters, types
converters.get_converter()
kinds = {name: kind for name, kind in types.ALL_TYPES_MAP.items() if isinstance(kind, type) and attrs.has(kind)}
print(json.dumps({n: [(f.name, str(f.type), repr(f.default)) for f in attrs.fields(k)] for n, k in kinds.items()}))
"""
_USE = """
import attrs, json
from cuda_lsp.server import lifecycle
from lsprotocol import types
lifecycle.Client()
ordered = types.Position(1, 2) < types.Position(line=2, character=0)
try:
    refusal = types.Position(-1, 0)
except ValueError as error:
    refusal = str(error)
built = [name for name, kind in types.ALL_TYPES_MAP.items() if "__attrs_types_resolved__" in getattr(kind, "__dict__", ())]
print(json.dumps([ordered, refusal, built]))
"""


def _run(program):
    return json.loads(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)


def test_every_class_has_the_fields_of_a_plain_import():
    plain = _run(_DESCRIBE)
    assert len(plain) > 500
    assert _run(_LAZILY + _DESCRIBE) == plain


def test_only_the_classes_that_are_used_get_built():
    ordered, refusal, built = _run(_LAZILY + _USE)
    assert ordered
    assert "Position.line" in refusal
    assert "Position" in built
    assert len(built) < 10
