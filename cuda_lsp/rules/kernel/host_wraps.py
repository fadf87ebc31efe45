"""Words the products that wrap on the host."""

from collections.abc import Iterator

from cuda_lsp.detect.host_wraps import host_wraps
from cuda_lsp.execute.host import run_host
from cuda_lsp.execute.values import inputs_of
from cuda_lsp.rules.check import Alarm, Note
from cuda_lsp.rules.kernel import manuals, widening
from cuda_lsp.sema.context import Context


def judge_products(cx: Context) -> Iterator[Alarm]:
    for product, use, is_offset, buffer, scenario in host_wraps(run_host(cx.project, cx.function)):
        message = (
            f"with {scenario.describe(inputs_of(buffer.size))}, `{product.text}` wraps in 32 bits before it is used "
            f"as {'an offset' if is_offset else 'a size'}, though `{buffer.name}` is allocated for such sizes"
        )
        places = (use, "used here"), (buffer.origin, "allocated here")
        notes = tuple(Note(site.place, text) for site, text in places if site)
        yield Alarm(manuals.OVERFLOW, product.place, message, notes, widening.widen(cx.project, product))
