"""The compiled loops. Each advances one replica, touches no memory but that replica's, and allocates none."""
