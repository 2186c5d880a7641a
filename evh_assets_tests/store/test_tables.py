"""A file as people save it gives the clean file's items and hashes, or names the cause."""

import json

import openpyxl
import pandas as pd
import pytest

from evh_assets.store.datasets import data_part, read_items

ROWS = [("007", 'He said "NA", twice', "NA"), ("2", "two\nlines; é", "1e3"), ("3", "null", "1.50")]
CLEAN = 'id,input,target\n007,"He said ""NA"", twice",NA\n2,"two\nlines; é",1e3\n3,null,1.50\n'
RECORDS = [dict(zip(("id", "input", "target"), row, strict=True)) for row in ROWS]
SEMICOLONS = 'id;input;target\n007;"He said ""NA"", twice";NA\n2;"two\nlines; é";1e3\n3;null;1.50\n'
SAVED = {
    "clean.csv": CLEAN,
    "excel.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t").replace("lines\t", "lines;"),
    "titled.csv": "Export of Monday, by support,,\n,,\n"
    + CLEAN.replace("id,input,target", "ID, Input ,TARGET")
    + ",,\n\n",
    "list.json": json.dumps({"rows": RECORDS}),
    "lines.jsonl": "\ufeff"
    + "\r\n\r\n".join(map(json.dumps, RECORDS)).replace('"1.50"', "1.50").replace('"2"', "2"),
}


def saved(workspace, name):
    path = workspace.root / name
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in [("A title",), (), ("Id", "Input", "Target"), *ROWS]:
            book.active.append(row)
        book.active["A4"], book.active["A4"].number_format, book.active["A5"] = 7, "000", 2.0
        book.save(path)
    elif name.endswith(".parquet"):
        pd.DataFrame(RECORDS).to_parquet(path)
    else:
        path.write_bytes(SAVED[name].encode())
    return path


@pytest.mark.parametrize("name", [*SAVED, "book.xlsx", "table.parquet"])
def test_every_form_gives_the_same_items_and_hashes(workspace, name):
    workspace.evh("dataset-add", saved(workspace, "clean.csv"), "--id", "d")
    clean = data_part(workspace.project, "d")

    workspace.evh("dataset-add", saved(workspace, name), "--id", "d", "--replace")

    assert [
        (item.id, item.input, item.target) for item in read_items(workspace.project, "d")
    ] == ROWS
    offered, read_back = (data_part(workspace.project, "d") for _ in range(2))
    assert offered == read_back == clean


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (
            "a.csv",
            b"question,answer\n1,2\n",
            "no column 'input' (it has: question, answer): name one with --input",
        ),
        ("a.csv", b"id,input\n1,a\n1,b\n", "two rows have the id '1'"),
        ("a.csv", b"input,target\na,b,c\n", "a.csv:2: has 3 values under 2 columns"),
        ("a.csv", b'input,target\n"a,b\nc,d\n', "quote that is not closed"),
        ("a.csv", b"input,Input\na,b\n", "two columns named"),
        ("a.csv", b"input,target\n,b\n", "a.csv:2: 'input' is empty"),
        ("a.csv", "input\né\n".encode("cp1252"), "save it again as UTF-8"),
        ("a.csv", "input\na\n".encode("utf-16"), "save it again as UTF-8"),
        ("a.csv", b"", "has no items"),
        ("a.jsonl", b'{"input": "a"}\n{"input": \n', "a.jsonl:2: is not JSON"),
        ("a.jsonl", b"[1]\n", "must be a JSON object"),
        pytest.param("a.jsonl", b"[" * 100_000, "too deep", id="deep"),
        pytest.param("a.jsonl", b"1" * (17 << 20), "past the limit of 16 MiB", id="long"),
        ("a.xlsx", b"not a workbook", "cannot be read as a workbook"),
        ("a.parquet", b"no", "cannot be read as Parquet"),
        ("a.pdf", b"%PDF", "of no known kind"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause_and_loses_nothing(
    workspace, name, content, words
):
    kept = workspace.dataset().read_bytes()
    (workspace.root / name).write_bytes(content)

    assert words in workspace.evh("dataset-add", name, "--id", "sums", "--replace", exits=2).stderr
    assert [path.read_bytes() for path in (workspace.data / "datasets").iterdir()] == [kept]


def test_other_content_never_replaces_a_dataset_unasked_and_no_id_leaves_the_data(workspace):
    workspace.dataset()
    file = saved(workspace, "clean.csv")

    assert "--replace" in workspace.evh("dataset-add", file, "--id", "sums", exits=2).stderr
    added = workspace.evh("dataset-add", file, "--id", "../../up", "--json").json
    assert (workspace.root / added["path"]).parent == workspace.data / "datasets"


def test_a_prompt_names_any_column_in_any_case(sums, server):
    file = sums.write("t.csv", "Input,Target,First Name\n1 + 1,2,Ada\n")
    sums.evh("dataset-add", file, "--id", "sums", "--replace")
    sums.arm(params={"prompt": '{First Name} asks {INPUT}. Reply as {"a": 0}'})

    sums.run()

    assert server.chats[0].prompt == 'Ada asks 1 + 1. Reply as {"a": 0}'
