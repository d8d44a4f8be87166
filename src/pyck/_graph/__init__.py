"""The nodes of an expression, and the rules that give them their shapes and dtypes."""
