"""Which records await review, and who has them."""
