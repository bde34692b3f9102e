/** Text that differs in each run, and so can contain a short secret by chance. */
const BY_CHANCE = [
  /\bv1:[\w+/=]+:[\w+/=:]+/g, // Pulumi's ciphertexts and salt
  /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, // UUIDs
  /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?/g, // timestamps
  /\b127\.0\.0\.1:\d+/g, // ports
];

/** The part of a state, plan or report in which to look for a secret. */
export const withoutChance = (text: string) => BY_CHANCE.reduce((rest, pattern) => rest.replace(pattern, "…"), text);
