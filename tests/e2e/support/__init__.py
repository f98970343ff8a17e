"""What the end-to-end tests build, link and inspect with."""
