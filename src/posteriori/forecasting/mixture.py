"""Names that the network layers import. The mixtures are in `distributions.mixture`."""

from posteriori.distributions.mixture import Mixture as Averaged
from posteriori.distributions.mixture import from_draws

__all__ = ["Averaged", "from_draws"]
