"""What follows a failure rate: its exact value, a comparison of two runs, and many instances at once."""
