// Usage: node oidc-provider.js PORT
// oidc-provider with refresh-token rotation and open registration, plus an API that needs its tokens, a log of token
// requests and registrations, and a way to end its access tokens early.
import { createHash } from "node:crypto";
import process from "node:process";
import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const HOUR = 3600;
// http-mcp renews a token 30 s before it expires, so one this brief is due at once and no test has to wait.
const BRIEF = 20;

const service = (client_id, token_endpoint_auth_method) => ({
  client_id,
  client_secret: "a+b/c%d:e f",
  token_endpoint_auth_method,
  grant_types: ["client_credentials"],
  response_types: [],
  redirect_uris: [],
});

const app = (client_id) => ({
  client_id,
  application_type: "native",
  token_endpoint_auth_method: "none",
  grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
  redirect_uris: ["http://127.0.0.1/callback"],
});

function accessTokenLifetime(ctx, token, { clientId }) {
  const isRefresh = ctx.oidc.params.grant_type === "refresh_token";
  const isFirstBrief = clientId === "first-brief" || token.scopes.has("first-brief");
  const isBrief = clientId === "always-brief" || (isFirstBrief && !isRefresh);
  return isBrief ? BRIEF : HOUR;
}

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    service("service-basic", "client_secret_basic"),
    service("service-form", "client_secret_post"),
    app("app"),
    app("first-brief"),
    app("always-brief"),
  ],
  features: {
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    devInteractions: { enabled: true },
    registration: { enabled: true },
    resourceIndicators: { getResourceServerInfo: (_ctx, audience) => ({ audience, scope: "reports first-brief" }) },
  },
  scopes: ["openid", "offline_access", "reports", "first-brief"],
  pkce: { required: () => true },
  rotateRefreshToken: true,
  ttl: { AccessToken: accessTokenLifetime, ClientCredentials: HOUR },
});

const exchanges = [];
const record = (ctx, outcome) => exchanges.push({ grant_type: ctx.oidc.params?.grant_type, outcome });
provider.on("grant.success", (ctx) => record(ctx, "issued"));
provider.on("grant.error", (ctx, error) => record(ctx, error.error));

const registrations = [];
provider.on("registration_create.success", () => registrations.push("registered"));
provider.on("registration_create.error", (_ctx, error) => registrations.push(error.error_description ?? error.error));

const accessTokens = [];
provider.on("access_token.saved", (token) => accessTokens.push(token));
const endAccessTokens = () => Promise.all(accessTokens.splice(0).map((token) => token.destroy()));

const findToken = async (value) =>
  (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));

async function whoami(ctx) {
  const value = ctx.get("authorization").replace(/^Bearer /i, "");
  const token = value && (await findToken(value));
  ctx.status = token ? 200 : 401;
  ctx.body = token
    ? {
        client: token.clientId,
        account: token.accountId ?? null,
        audience: token.aud,
        fingerprint: createHash("sha256").update(value).digest("hex"),
      }
    : { error: "invalid_token" };
}

provider.use(async (ctx, next) => {
  if (ctx.path === "/api/whoami") await whoami(ctx);
  else if (ctx.path === "/exchanges") ctx.body = exchanges;
  else if (ctx.path === "/registrations") ctx.body = registrations;
  else if (ctx.path === "/end-access-tokens") ctx.body = await endAccessTokens();
  else await next();
});

provider.listen(port, "127.0.0.1");
