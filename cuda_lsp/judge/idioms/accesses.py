"""The idioms in which an access only seems to be out of bounds, misaligned or too early."""

from cuda_lsp.detect.kernel.alignment import Misalignment
from cuda_lsp.detect.kernel.bounds import Overrun
from cuda_lsp.detect.kernel.unwritten import Unwritten
from cuda_lsp.execute.trace import LocalAccess
from cuda_lsp.execute.values import number


def is_for_other_instances(overrun: Overrun) -> bool:
    """Whether it is such as `extents[2]`, in a branch that only the instances with three extents may ever take."""
    event = overrun.event
    is_constant = type(event) is LocalAccess and number(event.subscript) is not None and not overrun.witness.inputs
    return is_constant and bool(event.control and event.site.frame.function.templates)


def is_inspected(found: Misalignment) -> bool:
    return found.access.buffer in found.witness.trace.inspected


def has_other_modes(found: Unwritten) -> bool:
    return bool(found.witness.trace.modes)
