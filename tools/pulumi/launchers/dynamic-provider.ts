// Replaces `pulumi-resource-pulumi-nodejs`. The engine starts it in the program's folder.
import { createRequire } from "node:module";
import { exitWithEngine, sdkCommand } from "./plugin.js";

const command = sdkCommand(process.cwd(), "dynamic-provider");
exitWithEngine();
createRequire(command)(command);
