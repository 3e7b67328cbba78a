"""Lists the route's tools and makes some calls together, with the official Python client. It prints what it got as JSON.

Usage: ASSENT_TOKEN=... python client.py old|new URL CALLS
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation


async def main(revision: str, url: str, calls: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['ASSENT_TOKEN']}"}
    info = Implementation(name=f"python-{revision}", version="1")
    # A minute of silence ends a call, so only the route's keep-alives carry a long one.
    async with httpx2.AsyncClient(headers=headers, timeout=60) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode="legacy" if revision == "old" else "auto", client_info=info) as client:
            listed = await client.list_tools()
            results = await asyncio.gather(*(client.call_tool(call["name"], call["arguments"]) for call in json.loads(calls)))
            got = {
                "revision": client.protocol_version,
                "tools": [tool.name for tool in listed.tools],
                "results": [result.model_dump(mode="json", by_alias=True, exclude_unset=True) for result in results],
            }
    print(json.dumps(got))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
