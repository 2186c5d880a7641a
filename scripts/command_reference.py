"""Prints docs/commands.md, from the commands' own help."""

import click

from evh_assets.cli.main import main


def reference():
    root = click.Context(
        main, info_name="evh", terminal_width=100, max_content_width=100, **main.context_settings
    )
    sections = ["# Commands\n\n`make docs` writes this page from `evh --help`.", _fenced(root)]
    for name in main.list_commands(root):
        own = click.Context(main.get_command(root, name), root, name)
        sections += [f"## {name}", _fenced(own)]
    return "\n\n".join(sections) + "\n"


def _fenced(context):
    return f"```text\n{context.get_help()}\n```"


if __name__ == "__main__":
    print(reference(), end="")
