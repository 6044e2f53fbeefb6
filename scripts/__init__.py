"""The scripts that build and check the project."""
