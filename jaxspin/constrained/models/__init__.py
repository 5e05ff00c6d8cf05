"""The problems: what their variables are, and the exact value and feasibility of any state."""
