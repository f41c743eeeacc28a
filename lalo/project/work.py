"""Until notebook.py has switched."""

from lalo.project.project import Project

latest = Project.latest_result
