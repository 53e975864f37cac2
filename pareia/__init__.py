"""Record linkage for health research. `pareia.link` and `pareia.dedupe` are the Python interface."""

from pareia.notebook import dedupe, link

__all__ = ["dedupe", "link"]
