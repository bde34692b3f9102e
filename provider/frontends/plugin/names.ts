import { KINDS, type Kind } from "../../model/kinds.js";
import { VERSION } from "../../standalone/version.js";

// What things are called in the plugin. Users' programs and states hold these names, so they never change.

export const PACKAGE = "mlsched";

export const TOKEN_PREFIX = `${PACKAGE}:index:`;
export const PROVIDER_TYPE = `pulumi:providers:${PACKAGE}`;

export function kindOf(token: string): Kind | undefined {
  return KINDS.find((kind) => token === TOKEN_PREFIX + kind);
}

export function nameIn(urn: string): string {
  return urn.split("::").slice(3).join("::");
}

/** The engine makes a default provider from the stack's config, and puts the plugin's version in its name. */
export function isDefaultProvider(urn: string): boolean {
  return /^default(_\d|$)/.test(nameIn(urn));
}

/** The command that gives a project its typed SDK. */
export function sdkCommand(language: string): string {
  return `pulumi package gen-sdk ${PACKAGE}@${VERSION} --language ${language} --out sdks`;
}
