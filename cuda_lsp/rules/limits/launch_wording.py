"""The wording that the rules on a launch's grid, block and shared memory have in common."""

from cuda_lsp.detect.configurations import Configuration
from cuda_lsp.rules.check import Note

REFUSED = "so this launch is refused"


def launch_notes(made: Configuration) -> tuple[Note, ...]:
    """For a finding at a caller's call: the further calls on the way, and the launch."""
    inner = made.chain[1:]
    calls = (Note(site.place, "through this call") for site in inner[:-1])
    return (*calls, *(Note(site.place, "the launch") for site in inner[-1:]))
