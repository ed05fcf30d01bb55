"""openSMILE's functionals of a frame matrix, compiled."""
