"""How each real client is set up to use given servers and a stand-in for its model."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import model_apis
from model_apis import Api, Json

HERE = Path(__file__).resolve().parent
KEY, PROMPT = "made-up-key", "Begin."
Launch = tuple[list[str | Path], dict[str, str]]


@dataclass(frozen=True)
class Setup:
    installed: Path
    """A Python environment that also holds `node_modules`."""
    home: Path
    model_url: str
    servers: dict[str, Json]
    times_start: bool

    def program(self, name: str) -> Path:
        return self.installed / "node_modules/.bin" / name

    def write(self, path: str, text: str) -> None:
        (self.home / path).parent.mkdir(exist_ok=True)
        (self.home / path).write_text(text)


def claude_code(setup: Setup) -> Launch:
    setup.write("servers.json", json.dumps({"mcpServers": setup.servers}))
    allowed = ",".join("mcp__" + re.sub("[^A-Za-z0-9_-]", "_", name) for name in setup.servers)
    flags = ["--model", "claude-sonnet-4-6", "--mcp-config", "servers.json", "--allowedTools", allowed]
    env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": setup.model_url}
    # With tool search, a schema is sent only once the model has asked for it.
    env |= {"ENABLE_TOOL_SEARCH": "false", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return [setup.program("claude"), "--print", PROMPT, *flags], env


def codex(setup: Setup) -> Launch:
    # Codex shows its tools at once only to a model that it does not know.
    settings: Json = {"model": "stand-in", "model_provider": "trial", "analytics.enabled": False}
    provider = {"name": "trial", "base_url": f"{setup.model_url}/v1", "env_key": "OPENAI_API_KEY"}
    settings |= {f"model_providers.trial.{key}": value for key, value in provider.items()}
    for name, server in setup.servers.items():
        # It waits for a required server, so that a busy machine changes nothing.
        options = server | {"required": not setup.times_start, "default_tools_approval_mode": "approve"}
        settings |= {f"mcp_servers.{json.dumps(name)}.{key}": value for key, value in options.items()}
    setup.write(".codex/config.toml", "\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items()))
    return [setup.program("codex"), "exec", "--skip-git-repo-check", PROMPT], {"OPENAI_API_KEY": KEY}


def gemini_cli(setup: Setup) -> Launch:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "mcpServers": {name: server | {"trust": True} for name, server in setup.servers.items()},
    }
    setup.write(".gemini/settings.json", json.dumps(settings))
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": setup.model_url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [setup.program("gemini"), "--model", "gemini-2.5-flash", "--prompt", PROMPT], env


def library(name: str) -> Callable[[Setup], Launch]:
    def launch(setup: Setup) -> Launch:
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{setup.model_url}/v1", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        return [setup.installed / "bin/python", HERE / "library_agent.py", name, json.dumps(setup.servers)], env

    return launch


@dataclass(frozen=True)
class Client:
    api: Api
    launch: Callable[[Setup], Launch]
    mark: str = ""
    """What the names of a server's tools begin with, unlike those of the client's own."""


CLIENTS = {
    "claude-code": Client(model_apis.ANTHROPIC, claude_code, "mcp_"),
    "codex": Client(model_apis.RESPONSES, codex, "mcp_"),
    "gemini-cli": Client(model_apis.GEMINI, gemini_cli, "mcp_"),
    "langchain": Client(model_apis.CHAT_COMPLETIONS, library("langchain")),
    "openai-agents": Client(model_apis.RESPONSES, library("openai-agents")),
}
