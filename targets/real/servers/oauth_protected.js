// oidc-provider, and a server on the TypeScript SDK that takes only its tokens. Both expect nginx in front of them.
// Arguments: the issuer's port and public URL, the server's port and public URL, and a token's life in seconds.
import { createServer } from "node:http";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, OAuthError, requireBearerAuth } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, jwtVerify } from "jose";
import Provider from "oidc-provider";
import { z } from "zod";

const [issuerPort, issuer, port, resource, lifetime] = process.argv.slice(2);
const SCOPE = "notes:read";
const metadataUrl = new URL(`/.well-known/oauth-protected-resource${new URL(resource).pathname}`, resource);

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "ci",
      client_secret: "made-up-client-secret",
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
    },
  ],
  clockTolerance: 0,
  features: {
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPE, accessTokenFormat: "jwt" }),
    },
  },
  ttl: { AccessToken: Number(lifetime), ClientCredentials: Number(lifetime) },
});
provider.proxy = true;
provider.on("grant.success", (context) => console.log(`granted ${context.oidc.params?.grant_type}`));

const keys = createRemoteJWKSet(new URL(`http://127.0.0.1:${issuerPort}/jwks`));
const authenticate = requireBearerAuth({
  requiredScopes: [SCOPE],
  resourceMetadataUrl: metadataUrl.href,
  verifier: {
    async verifyAccessToken(token) {
      const { payload } = await jwtVerify(token, keys, { issuer, audience: resource }).catch(() => {
        throw new OAuthError("invalid_token", "The token is not valid.");
      });
      const [clientId, scopes] = [String(payload.client_id), String(payload.scope).split(" ")];
      return { token, clientId, scopes, expiresAt: payload.exp };
    },
  },
});

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const annotations = { readOnlyHint: true, openWorldHint: false };
  const tool = { description: "Repeats the text.", inputSchema: z.object({ text: z.string() }), annotations };
  server.registerTool("repeat", tool, ({ text }) => ({ content: [{ type: "text", text }] }));
  return server;
});

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
async function route(request) {
  const { pathname } = new URL(request.url);
  if (pathname === metadataUrl.pathname) {
    return Response.json({ resource, authorization_servers: [issuer], scopes_supported: [SCOPE] });
  }
  if (pathname !== new URL(resource).pathname) return new Response(null, { status: 404 });
  const authInfo = await authenticate(request);
  return authInfo instanceof Response ? authInfo : handler.fetch(request, { authInfo });
}

createServer(provider.callback()).listen(Number(issuerPort), "127.0.0.1");
createServer(toNodeHandler({ fetch: route })).listen(Number(port), "127.0.0.1");
