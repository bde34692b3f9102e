// The names of the files that make a folder an engine's project.

export const PULUMI_FILES: readonly string[] = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];

export const isPulumiFile = (name: string): boolean => PULUMI_FILES.includes(name);

/** Only OpenTofu reads these. */
export const isTofuFile = (name: string): boolean => /\.tofu(\.json)?$/.test(name);

/** A file of a module, for Terraform or OpenTofu. */
export const isModuleFile = (name: string): boolean => /\.tf(\.json)?$/.test(name) || isTofuFile(name);

export const isTerragruntFile = (name: string): boolean => /^terragrunt(\.stack)?\.hcl(\.json)?$/.test(name);

export const isEngineFile = (name: string): boolean =>
  isPulumiFile(name) || isModuleFile(name) || isTerragruntFile(name);
