"""What is generated has not drifted, and the manual's links hold."""

import re

from evh_assets_tests.support.project import REPOSITORY
from scripts.command_reference import reference


def test_the_command_reference_and_the_schemas_are_what_make_docs_writes(workspace):
    workspace.evh("schemas")

    assert (REPOSITORY / "docs/commands.md").read_text() == reference()
    for name in ("model", "arm", "project"):
        path = f"schemas/{name}.schema.json"
        assert (REPOSITORY / path).read_text() == (workspace.root / path).read_text()


def test_every_page_is_in_the_readme_and_every_link_leads_to_a_file():
    pages, readme = list(REPOSITORY.glob("docs/*.md")), REPOSITORY / "README.md"

    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
    for page in (readme, *pages):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_example_is_valid(workspace):
    workspace.evh("init", workspace.root, "--example")

    assert workspace.evh("validate", "--json").json["problems"] == []
    assert workspace.run("tickets_keywords")["counts"]["scored"] == 150
