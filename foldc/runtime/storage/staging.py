"""Former names, until their users have moved."""

from foldc.runtime.program.staging import Staging
from foldc.runtime.storage.staged import Printed, Staged

__all__ = ["Printed", "Staged", "Staging"]
