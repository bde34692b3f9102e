const GO_NAMES: Readonly<Record<string, string>> = { win32: "windows", x64: "amd64", ia32: "386" };

/** This machine, by Go's names, which Terraform and Pulumi both use. */
export function goPlatform(): { readonly os: string; readonly arch: string } {
  const { platform, arch } = process;
  return { os: GO_NAMES[platform] ?? platform, arch: GO_NAMES[arch] ?? arch };
}

export const executableName = (name: string): string => (process.platform === "win32" ? `${name}.exe` : name);
