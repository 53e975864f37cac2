"""The files from which the People pages answer at any size. Jobs write them, and pages map them."""
