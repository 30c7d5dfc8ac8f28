"""The manual as a site. `sphinx-build -W docs site` builds it, and fails on any broken link."""

from sphinx.util import logging

import posteriori

project = html_title = "Posteriori"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]

html_theme = "furo"
html_copy_source = html_show_copyright = html_show_sphinx = False
highlight_language = "none"
myst_heading_anchors = 3

default_role = "py:obj"  # a name in backticks is a link, if the reference has it
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"


def check_reference(app, env):
    """Warn of each public name that no page under api/ documents."""
    public = {f"posteriori.{name}" for name in posteriori.__all__}
    public |= {f"posteriori.plot.{name}" for name in posteriori.plot.__all__}
    for name in sorted(public - env.domains["py"].objects.keys()):
        logging.getLogger(__name__).warning("%s is missing from docs/api.", name)


def setup(app):
    app.connect("env-check-consistency", check_reference)
