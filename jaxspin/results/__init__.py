"""What a run returns, and how it is shown and stored."""
