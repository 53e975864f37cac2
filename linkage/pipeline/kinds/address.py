"""A street address."""

from linkage.pipeline.errors import Message
from linkage.pipeline.kinds.text import Text


class Address(Text):
    key, title = "address", Message("Address")
    heading = title
    headers = {"address": r".*(?:addr|street|\b(?:endereco|endres|logr\w*|rua|morada|direccion|enumcap)\b).*"}


ADDRESS = Address()
