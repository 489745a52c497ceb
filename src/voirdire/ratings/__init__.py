"""Ratings files, and how well raters agree."""
