"""The commands. Only they print, and only they exit."""
