"""The weather over streamable HTTP. The MCP SDK makes its own spans once there is a provider."""

import common
from deployments_common import serve_for_parent, stored_weather
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

common.start_telemetry()
server = MCPServer("weather", log_level="CRITICAL")


@server.tool()
def get_weather(city: str) -> dict:
    """Current weather in a city."""
    if city != "Oslo":
        raise ToolError(f"Unknown city: {city}")
    return stored_weather(city)


serve_for_parent(lambda _: server.streamable_http_app())
