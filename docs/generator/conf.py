"""Sphinx's settings for the manual. `scripts/docs` builds it.

The source folder is the whole repository, so a link works here just as it does on GitHub.
"""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "react-agent"
release = metadata.version("react-agent")

extensions = [
    "myst_parser",
    "sphinx.ext.napoleon",
    # The rest are the modules beside this file.
    "chinese",
    "command_reference",
    "linked_files",
    "navigation",
    "python_reference",
]

root_doc = "docs/index"
include_patterns = [
    "docs/**.md",
    "README*.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "SECURITY.md",
    *(f"{folder}/**README.md" for folder in ("benchmarks", "examples", "react_agent", "tests")),
]
exclude_patterns = [".*", "site"]

myst_enable_extensions = ["gfm_autolink", "html_image", "tasklist"]
myst_heading_anchors = 6
smartquotes = False  # It would turn --option into a dash.
highlight_language = "text"
# A sample that is shortened with "..." is not valid in its language, and is still worth showing.
suppress_warnings = ["misc.highlighting_failure"]

default_role = "literal"  # In a docstring, `this` is code.
napoleon_custom_sections = [("Attributes", "params_style")]
add_module_names = False
maximum_signature_line_length = 80
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "react-agent"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_extra_path = ["index.html"]
html_copy_source = False
html_domain_indices = False
html_use_index = False
html_show_copyright = False
