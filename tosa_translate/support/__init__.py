"""What every layer needs: diagnostics, limits, progress, and reading and writing files."""
