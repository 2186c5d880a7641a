import ast
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evh_assets.domain.arm import Arm
from evh_assets.domain.code_identity import _printed, code_sha256
from evh_assets.domain.errors import EvhError
from evh_assets.domain.facts import facts_of
from evh_assets.domain.fingerprint import (
    LABEL_KEYS,
    recorded_deployment_part,
    sealed,
    settings_part,
)
from evh_assets.domain.item import Item
from evh_assets.domain.prompt import Prompt
from evh_assets.domain.record import Deployment, Record
from evh_assets.domain.staleness import why_stale
from evh_assets_tests.support.project import shared

RECORD = Record(model_id="m", kind="llm", aliases=["m"])
BUILD = [
    "where",
    "backend",
    "device",
    "digest",
    "revision",
    "file_hash",
    "quantization",
    "precision",
]
words = st.text("ghijk", min_size=1, max_size=4)
deployments = st.fixed_dictionaries(dict.fromkeys(BUILD, words))
settings = st.dictionaries(
    st.sampled_from(["top_p", "seed", "stop", "prompt"]), st.integers(0, 3) | words
)


def fingerprint(deployment, params, **beside):
    params = Arm(config_id="a", dataset_id="d", params=params).params
    parts = {
        "deployment": recorded_deployment_part(
            RECORD, Deployment(id="d", **deployment), params, {}
        ),
        "settings": settings_part(params, {}),
    }
    return sealed(parts | beside), facts_of(parts, params)


@given(deployments, settings, deployments, settings, st.sampled_from(BUILD))
def test_the_hash_moves_and_a_result_is_stale_exactly_when_a_fact_moved(
    build, params, other, new, key
):
    rebuilt = build | {key: other[key]}
    (was, recorded), (now, current) = fingerprint(build, params), fingerprint(rebuilt, new)

    assert (was["deployment_sha256"] != now["deployment_sha256"]) == (build != rebuilt)
    assert (was["settings_sha256"] != now["settings_sha256"]) == (params != new)
    assert (was["hash"] != now["hash"]) == bool(why_stale(recorded, current))


@given(
    deployments, settings, st.dictionaries(st.sampled_from(sorted(LABEL_KEYS)), st.integers(0, 9))
)
def test_labels_keys_addresses_order_spelling_and_the_runner_move_no_hash(build, params, labels):
    retyped = {k: float(v) if isinstance(v, int) else v for k, v in reversed(params.items())}
    retyped |= labels | {"api_key_env": "KEY", "base_url": "http://tunnel/v1"}

    other, _ = fingerprint(build | {"concurrency": 4}, retyped, runner={"label": "ci"})

    assert other["hash"] == fingerprint(build, params)[0]["hash"]


def test_the_hashes_of_real_evh_runs_recompute():
    files = list(shared("evh-files", "after").rglob("metrics.json"))
    assert files
    for file in files:
        stored = json.loads(file.read_text())["fingerprint"]
        assert sealed(stored, derived=stored["hash"] is None) == stored


def test_code_is_hashed_by_the_text_form_of_its_syntax():
    printed = (
        "Module(body=[FunctionDef(name='f',args=arguments(args=[arg(arg='x')]),body=[Return("
        "value=JoinedStr(values=[Constant(value='ab'),FormattedValue(value=Name(id='x',ctx=Load()),"
        "conversion=-1,format_spec=JoinedStr(values=[FormattedValue(value=Name(id='x',ctx=Load()),"
        "conversion=-1)]))]))])])"
    )
    source = "def f(x):\n    return 'a' f'b{x:{x}}'\n"

    assert _printed(ast.parse(source)) == printed
    assert code_sha256(source) == hashlib.sha256(printed.encode()).hexdigest()


def test_prose_is_no_part_of_code():
    plain = "def f():\n    pass\n"
    told = '"""Doc."""\nMETRIC_DESCRIPTIONS = {"a": "b"}\n\ndef f():  # why\n    """Doc."""\n'

    assert code_sha256(told) == code_sha256(plain) != code_sha256("def g():\n    pass\n")


@pytest.mark.parametrize(
    ("prompt", "filled"),
    [
        ("", "a {id}"),
        ("Say it.", "Say it.\n\na {id}"),
        ("{Input} in {due date}", "a {id} in May"),
        ('{{input}} as {"x": {"y": 1}}', 'a {id} as {"x": {"y": 1}}'),
        (r"{input} in \boxed{x} or {{x}}", r"a {id} in \boxed{x} or {x}"),
    ],
)
def test_a_prompt_is_filled_once_and_other_braces_stay_text(prompt, filled):
    item = Item("1", "a {id}", "secret", {"due date": "May"})

    assert Prompt(prompt, item.columns, appends_input=True).filled(item) == filled


@pytest.mark.parametrize("name", ["qestion", "target"])
def test_a_prompt_that_names_no_column_is_an_error(name):
    with pytest.raises(EvhError, match=f"names {{{name}}}"):
        Prompt(f"{{{name}}}", ["question"], appends_input=True)
