"""`voxtune doctor --gpu`. Only the process of a check imports torch."""
