// This machine, by Go's names, which Terraform and Pulumi both use.

export const OS: string = process.platform === "win32" ? "windows" : process.platform;
export const ARCH: string = process.arch === "x64" ? "amd64" : process.arch;

export const executableName = (name: string): string => (OS === "windows" ? `${name}.exe` : name);
