"""`evh mcp`, as the official client reaches it."""

import asyncio
import os

from mcp import ClientSession, StdioServerParameters, stdio_client

from evh_assets_tests.support.project import EVH


def call_tools(workspace, calls):
    """The tools that are listed, and each call's result. `calls` gives each one's arguments."""
    process = StdioServerParameters(
        command=EVH[0], args=[*EVH[1:], "mcp"], cwd=workspace.root, env=dict(os.environ)
    )

    async def session():
        async with stdio_client(process) as streams, ClientSession(*streams) as client:
            await client.initialize()
            listed = (await client.list_tools()).tools
            return listed, {
                name: await client.call_tool(name.split()[0], calls[name]) for name in calls
            }

    return asyncio.run(session())
