"""A FastMCP server with the framework's own JWT verifier or rate limiter. Usage: PORT audience|any-audience|limited"""

import os
import sys

import notes
from fastmcp import FastMCP
from fastmcp.server.auth import RemoteAuthProvider
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.middleware.rate_limiting import RateLimitingMiddleware
from pydantic import AnyHttpUrl


def authorization(origin: str, checks_audience: bool) -> RemoteAuthProvider:
    issuer = os.environ["ISSUER"]
    audience = f"{origin}/mcp" if checks_audience else None
    verifier = JWTVerifier(jwks_uri=os.environ["JWKS"], issuer=issuer, audience=audience)
    return RemoteAuthProvider(verifier, [AnyHttpUrl(issuer)], origin)


if __name__ == "__main__":
    port, guard = int(sys.argv[1]), sys.argv[2]
    if guard == "limited":
        server = FastMCP("notes", middleware=[RateLimitingMiddleware(max_requests_per_second=5, burst_capacity=20)])
    else:
        server = FastMCP("notes", auth=authorization(f"http://127.0.0.1:{port}", guard == "audience"))
    notes.offer_on(server)
    server.run("http", host="127.0.0.1", port=port, show_banner=False, log_level="warning")
