"""What a project has stored: measuring it, checking it, and freeing it."""
