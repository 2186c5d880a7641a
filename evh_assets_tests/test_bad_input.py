import pytest

from evh_assets_tests.support.mangling import mangled_trial


def test_a_broken_arm_that_is_named_by_its_id_gives_its_own_problem(sums):
    sums.write("data/configs/other.yaml", "config_id: x\nparams:\n\tmax_tokens: 1\n")

    assert (
        "other.yaml:3: cannot be read as YAML" in sums.evh("run", "--config", "x", exits=2).stderr
    )


def test_a_quoted_number_and_a_word_in_capitals_give_the_clean_files_hash(sums, server):
    clean = sums.run()["fingerprint"]["hash"]
    sums.edit("data/models/small.yaml", lambda record: record.update(kind="LLM"))
    sums.arm(params={"max_tokens": "64", "provider": "OpenAI"})

    assert sums.run()["fingerprint"]["hash"] == clean


@pytest.mark.parametrize("seed", range(10))
def test_an_odd_value_in_any_file_never_ends_in_a_traceback(tmp_path, seed):
    assert mangled_trial(tmp_path, seed) <= {0, 1, 2, 3}
