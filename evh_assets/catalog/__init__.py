"""The static site for reviewers."""
