"""OpenAI's own service: no digest, host or cost, and its own name for the reply cap."""

from evh_assets.servers.server import Server


class OpenAi(Server):
    name = "openai"
    service_url = "https://api.openai.com/v1"
    key_variable = "OPENAI_API_KEY"
    is_hosted = True
    takes_a_route = False
    reply_cap = "max_completion_tokens"  # its reasoning models refuse max_tokens
