"""Spin networks, their exact energies, their integer forms, and schedules."""
