"""One run of an agent with its library's defaults: `library_agent.py LIBRARY SERVERS`, the servers as JSON."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from typing import Any

MODEL, PROMPT, MOST_TURNS = "gpt-4.1", "Begin.", 100


async def langchain(servers: dict[str, Any]) -> None:
    from langchain.agents import create_agent
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_openai import ChatOpenAI

    connections: dict[str, Any] = {name: server | {"transport": "stdio"} for name, server in servers.items()}
    agent = create_agent(ChatOpenAI(model=MODEL), await MultiServerMCPClient(connections).get_tools())
    await agent.ainvoke({"messages": [{"role": "user", "content": PROMPT}]})


async def openai_agents(servers: dict[str, Any]) -> None:
    from agents import Agent, Runner
    from agents.mcp import MCPServer, MCPServerStdio

    async with AsyncExitStack() as stack:
        connected: list[MCPServer] = []
        for name, server in servers.items():
            connected.append(await stack.enter_async_context(MCPServerStdio(server, name=name)))
        await Runner.run(Agent(name="trial", model=MODEL, mcp_servers=connected), PROMPT, max_turns=MOST_TURNS)


if __name__ == "__main__":
    asyncio.run({"langchain": langchain, "openai-agents": openai_agents}[sys.argv[1]](json.loads(sys.argv[2])))
