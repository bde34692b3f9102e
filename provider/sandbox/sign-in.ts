import { randomUUID } from "node:crypto";
import { SANDBOX_TOKEN } from "../platforms/h2o/sandbox.js";
import { ApiError, type Call, json, type Reply } from "./http.js";
import type { Access, Settings } from "./settings.js";

export const clientId = "sandbox-platform-client";

interface Grant {
  /** Default: the `access` setting. */
  readonly access?: Access;
}

/** The identity provider. Tokens expire in real time, because a client cannot see the sandbox's clock. */
export class Tokens {
  readonly #refreshTokens = new Map<string, Grant>([[SANDBOX_TOKEN, {}]]);
  readonly #accessTokens = new Map<string, Grant & { readonly expiresAt: number }>();

  constructor(private readonly settings: Settings) {}

  issueRefreshToken(access?: Access): string {
    const token = `sandbox-refresh-${randomUUID()}`;
    this.#refreshTokens.set(token, { access });
    return token;
  }

  revoke(which: "access" | "all"): void {
    this.#accessTokens.clear();
    if (which === "all") this.#refreshTokens.clear();
  }

  exchange(call: Call): Reply {
    const form = new URLSearchParams(call.body);
    const refreshToken = form.get("refresh_token") ?? "";
    const grant = this.#refreshTokens.get(refreshToken);
    const refuse = (error: string, description: string) => json({ error, error_description: description }, 400);
    if (form.get("grant_type") !== "refresh_token") return refuse("unsupported_grant_type", "Unsupported grant type");
    if (form.get("client_id") !== clientId) return refuse("invalid_client", "Invalid client credentials");
    if (!grant) return refuse("invalid_grant", "Invalid refresh token");

    const { accessTokenSeconds, refreshTokens } = this.settings;
    const accessToken = `sandbox-access-${randomUUID()}`;
    this.#accessTokens.set(accessToken, { ...grant, expiresAt: Date.now() + accessTokenSeconds * 1000 });
    if (refreshTokens === "single-use") this.#refreshTokens.delete(refreshToken);
    return json({
      access_token: accessToken,
      token_type: "Bearer",
      expires_in: accessTokenSeconds,
      refresh_token: refreshTokens === "fixed" ? undefined : this.issueRefreshToken(grant.access),
    });
  }

  authorize({ authorization, method, path }: Call): void {
    const grant = this.#accessTokens.get(/^Bearer (.+)$/i.exec(authorization ?? "")?.[1] ?? "");
    if (!grant) throw new ApiError("unauthenticated", "the access token is missing or not valid");
    if (grant.expiresAt <= Date.now()) throw new ApiError("unauthenticated", "the access token has expired");
    const access = grant.access ?? this.settings.access;
    if (access === "none" || (access === "read" && method !== "GET")) {
      throw new ApiError("permissionDenied", `permission denied: ${method} ${path}`);
    }
  }
}

/** Each service has its own path, so that a client fails if it skips discovery or calls the wrong service. */
export const services = { "mlops-api": "/mlops", "authz-gateway": "/authz", "secure-store": "/secure-store" } as const;

const discovery = "/.ai.h2o.cloud.discovery/v1";

/** The routes that a client calls to discover the services and sign in. They need no token. */
export function connectionRoutes(url: string, tokens: Tokens): Record<string, (call: Call) => Reply> {
  const issuer = `${url}/auth`;
  return {
    [`GET ${discovery}/environment`]: () =>
      json({ environment: { h2oCloudEnvironment: url, issuerUrl: issuer, h2oCloudPlatformOauth2Scope: "openid" } }),
    [`GET ${discovery}/services`]: () =>
      json({
        services: Object.entries(services).map(([name, path]) => ({
          name: `services/${name}`,
          displayName: name,
          uri: url + path,
        })),
      }),
    [`GET ${discovery}/clients`]: () =>
      json({ clients: [{ name: "clients/platform", displayName: "Platform", oauth2ClientId: clientId }] }),
    "GET /auth/.well-known/openid-configuration": () => json({ issuer, token_endpoint: `${issuer}/token` }),
    "POST /auth/token": (call) => tokens.exchange(call),
    // H2O's Python client asks the secure store for this before it does anything else.
    "GET /version": () => json({ version: "sandbox" }),
  };
}
