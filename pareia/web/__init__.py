"""The Django project: settings, URLs and what holds for every page."""
