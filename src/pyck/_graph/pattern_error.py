"""The error for a bad pattern. It has a module of its own because einops is slow to import."""

import einops


class PatternError(ValueError, einops.EinopsError):
    """Code that was written for einops catches it too."""
