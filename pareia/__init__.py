"""Record linkage for health research. `link`, `dedupe` and `resolve` are the Python interface."""

from pareia.notebook import dedupe, link, resolve

__all__ = ["dedupe", "link", "resolve"]
