"""What an arm's settings mean, whichever server they are sent to."""

from evh_assets.domain.errors import EvhError
from evh_assets.domain.fingerprint import DEPLOYMENT_KEYS, LABEL_KEYS
from evh_assets.domain.values import Doc

# Each is sent where the server honours it, and is an error where it does not.
SAMPLING = (
    *("top_p", "top_k", "min_p", "seed", "stop", "logit_bias", "logprobs", "top_logprobs"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty"),
    *("chat_template_kwargs", "num_ctx", "options", "tools", "tool_choice", "n", "thinking"),
)
_READ = {
    *SAMPLING,
    *DEPLOYMENT_KEYS,
    *LABEL_KEYS,
    *("prompt", "prompt_file", "system", "system_file", "max_tokens", "temperature"),
    *("reasoning", "reasoning_effort", "response_format", "json_mode", "extra_body", "headers"),
    *("call_timeout_s", "timeout_s", "concurrency", "api_key_env", "batch_size"),
}
_OTHER_NAMES = {
    "max_completion_tokens": "max_tokens",
    "max_new_tokens": "max_tokens",
    "num_predict": "max_tokens",
    "system_prompt": "system",
    "system_prompt_file": "system_file",
    "think": "reasoning_effort",
    "temp": "temperature",
    "timeout": "call_timeout_s",
}
_OFF = ("false", "off", "no", "none", "disabled")


def check_spelling(params: Doc) -> None:
    """A misspelt setting would be hashed and never sent. Any other key is the user's own."""
    for key in sorted(params.keys() - _READ):
        from difflib import get_close_matches

        near = get_close_matches(key.lower(), _READ, 1, 0.85)
        if meant := _OTHER_NAMES.get(key) or next(iter(near), None):
            raise EvhError(f"{key} would not be sent: did you mean {meant}?")


def reasoning_effort(params: Doc) -> str | None:
    """`none`, `on`, a level, or None for the server's own default."""
    asked = params.get("reasoning_effort")
    if asked is None:
        asked = params.get("reasoning")
    if isinstance(asked, dict):
        for key in sorted(asked.keys() - {"enabled", "effort"}):
            raise EvhError(f"this server cannot honour reasoning.{key}: use reasoning_effort")
        asked = asked.get("effort", asked.get("enabled")) if asked.get("enabled", True) else False
    if asked is None:
        return None
    word = str(asked).lower()
    return "none" if word in _OFF else "on" if word in ("true", "on", "yes") else word


def reasoning_is_off(params: Doc) -> bool:
    try:
        return reasoning_effort(params) == "none"
    except EvhError:
        return False


def json_format(params: Doc) -> Doc | None:
    """The `response_format` that is wanted, in OpenAI's words."""
    wanted = params.get("response_format") or ("json" if params.get("json_mode") else None)
    if wanted is None or isinstance(wanted, dict):
        return wanted
    if wanted not in ("json", "json_object"):
        raise EvhError("response_format must be json_object, or a map with a json_schema")
    return {"type": "json_object"}
