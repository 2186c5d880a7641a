import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evh_assets.domain.errors import BadFile
from evh_assets.store.arms import read_arm
from evh_assets.store.project import file_name
from evh_assets.store.records import edit_record, load_record
from evh_assets.store.yaml_reading import read_yaml
from evh_assets.store.yaml_writing import edit_yaml, yaml_text

RECORD = """\
    # Chosen for the laptop.
    model_id: small
    kind: llm   # not ml
    aliases: [small:1b]
    owner: the platform team
    deployments:
      - id: laptop
        where: laptop
        digest: 012345670123  # shortened
        server: ollama 0.40

      # The other machine.
      - id: 2
        where: attic
    notes: 'a long line that a person folded
      by hand'
"""


def test_values_that_yaml_would_change_stay_as_they_were_typed(workspace):
    workspace.write("data/models/small.yml", RECORD + "    settings: {reasoning_effort: off}\n")
    arm = workspace.write(
        "a.yaml", "config_id: 007\ndataset_id: no\nparams: {top_p: 1e-3, model: 3.10}"
    )

    record, arm = load_record(workspace.project, "small"), read_arm(workspace.project, arm)

    assert (record.deployments[0].digest, record.deployments[1].id) == ("012345670123", "2")
    assert record.settings == {"reasoning_effort": "none"}
    assert (arm.config_id, arm.dataset_id) == ("007", "no")
    assert arm.params == {"top_p": 0.001, "model": "3.10"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_touches_only_its_own_lines(workspace, line_end):
    text = textwrap.dedent(RECORD)
    path = workspace.write("data/models/small.yaml", "")
    path.write_bytes(text.replace("\n", line_end).encode())

    def change(doc):
        doc["deployments"][0].update(digest="123456789012", checked_at="2027-01-01")
        doc["deployments"].append({"id": "new", "where": "no"})

    edit_record(workspace.project, "small", change)

    expected = (
        text.replace("012345670123", "'123456789012'")
        .replace("0.40\n", "0.40\n    checked_at: '2027-01-01'\n")
        .replace("attic\n", "attic\n  - id: new\n    where: 'no'\n")
    )
    assert path.read_bytes().decode() == expected.replace("\n", line_end)


def test_an_edit_that_would_break_the_record_writes_nothing(workspace):
    path = workspace.write("data/models/small.yaml", RECORD)

    with pytest.raises(BadFile, match="max_tokens belongs to a task"):
        edit_record(workspace.project, "small", lambda doc: doc.update(settings={"max_tokens": 5}))

    assert path.read_text() == textwrap.dedent(RECORD)


def test_an_edit_inside_a_shared_anchor_changes_only_the_part_that_was_meant(tmp_path):
    path = tmp_path / "file.yaml"
    path.write_text(
        "first:\n  base: &base\n    a: 1\n  b: 1\nsecond:\n  <<: *base\n  b: 2\n  c: *base\n"
    )

    edit_yaml(path, lambda doc: doc["second"].update(a=5, d=6))

    assert read_yaml(path) == {
        "first": {"base": {"a": 1}, "b": 1},
        "second": {"a": 5, "b": 2, "c": {"a": 1}, "d": 6},
    }


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=8) | st.sampled_from(
    ["no", "1e-3", "007", "2027-01-01", "a: b", "- x", "line\nline\n", "#", "="]
)
keys = st.sampled_from(["a", "b", "c", "1", "no", "é x"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(2, 9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=10,
)
docs = st.dictionaries(keys, values, min_size=1)


@settings(max_examples=150)
@given(docs, docs)
def test_any_edit_reads_back_as_it_was_made(tmp_path, old, new):
    path = tmp_path / "file.yaml"
    path.write_text(yaml_text(old))

    edit_yaml(path, lambda doc: doc.update(new))

    assert read_yaml(path) == old | new


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\nb: 2\na: 3\n", r"yaml:3: .*'a' appears twice"),
        (b"a: [1\n", "cannot be read as YAML"),
        (b"- a\n", "key: value"),
        (b"a: \x00", "cannot be read as YAML"),
        (b"a: !!python/object/apply:os.getcwd []", "cannot be read as YAML"),
        ("a: é".encode("utf-16"), "not UTF-8"),
        (b"a: " + b"[" * 100_000, "past the limit"),
        (b"a: &a [*a]", "past the limit"),
        (LAUGHS.encode(), "past the limit"),
        (b"#" * (17 << 20), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "file.yaml").write_bytes(content)

    with pytest.raises(BadFile, match=cause):
        read_yaml(tmp_path / "file.yaml")


@given(st.text(min_size=1, max_size=200), st.text(min_size=1))
def test_an_id_is_one_file_name_of_its_own(one, other):
    name = file_name(one)

    assert "/" not in name
    assert not name.startswith(".")
    assert len(name.encode()) < 200
    assert (name == file_name(other)) == (one == other)
