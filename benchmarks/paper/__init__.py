"""The evaluation of the FALCC paper (Lässig and Herschel, EDBT 2024, section 4), run again."""
