"""The weather over stdio. Python applications have no Node packages to start mcp-server.mjs with."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("travel", log_level="CRITICAL")


@server.tool()
def get_weather(city: str) -> dict:
    """Current weather in a city."""
    if city != "Oslo":
        raise ToolError(f"Unknown city: {city}")
    return {"temperature": 4}


server.run()
