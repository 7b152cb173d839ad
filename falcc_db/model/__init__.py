"""The fitted model as one frozen value. Its NumPy decisions define what SQL must answer."""
