"""NumPy code that reduces, joins, gathers and assigns, on CPUs with all kinds of caches."""

from fuzzers.shared import COMPILED_SHARE, any_backend, note
from support.array_programs import KINDS, ArrayProgram


def check_case(rng):
    kind = rng.choice(list(KINDS))
    with any_backend(rng, COMPILED_SHARE) as backend:
        program = ArrayProgram(rng, kind, rng.choice([300, 300, 5_000, 5_000, 5_000, 300_000]))
        note("%s", program)
        return f"{kind}, {'right' if program.check(rng, backend) else 'refused'}"
