"""The contract and the register of parts, and the declarations of the built-in ones."""
