import re
import shutil

from evh_assets_tests.support.reviewed import fill


def test_every_link_leads_to_a_file_and_no_text_becomes_markup(workspace, server, gateway):
    fill(workspace, server, gateway)

    workspace.evh("catalog", "--compare", "sums_desktop", "sums_small")

    pages = list((workspace.root / "site").rglob("*.html"))
    assert {page.parent.name for page in pages} == {"site", "models", "arms", "runs", "compare"}
    for page in pages:
        text = page.read_text()
        assert "<script>window.hacked" not in text
        for target in re.findall(r'(?:href|src)="(?!data:)([^"]+)"', text):
            assert (page.parent / target).is_file(), f"{page.name} links to {target}"
    [model] = (workspace.root / "site/models").glob("small-*")
    assert "sums_small: PASS → PASS, 1.0000 → 0.9000" in model.read_text()


def test_a_rebuild_writes_only_what_changed_and_equals_a_build_from_nothing(sums):
    def site():
        return {path: path.read_bytes() for path in (sums.root / "site").rglob("[!.]*.*")}

    first = sums.run()
    sums.evh("catalog")
    assert sums.evh("catalog", "--json").json["written"] == 0
    sums.run()
    sums.evh("catalog")
    shutil.rmtree(sums.root / first["path"])
    sums.arm(params={"max_tokens": 9})
    sums.evh("catalog")
    rebuilt = site()

    shutil.rmtree(sums.root / "site")
    sums.evh("catalog")

    assert rebuilt == site()


def test_a_folder_of_someone_elses_files_is_not_written_over(sums):
    page = sums.write("docs/index.html", "mine")

    assert "not a catalog's" in sums.evh("catalog", "--out", page.parent, exits=2).stderr
    assert page.read_text() == "mine"
