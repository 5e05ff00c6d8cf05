"""What every long call needs: a seed, a stop, threads, progress, devices and other processes."""
