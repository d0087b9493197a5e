"""The fixed parts of the C files and of the report."""

from importlib import resources
from string import Template


def template(name: str) -> Template:
    return Template((resources.files(__name__) / name).read_text("utf-8"))
