#!/usr/bin/env node
// Runs the binary in this platform's package, and ends as it does.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const COULD_NOT_TEST = 3;
const isWindows = process.platform === "win32";
const require = createRequire(import.meta.url);

/** @type {(problem: string) => never} */
const fail = (problem) => {
  console.error(`error: ${problem}`);
  process.exit(COULD_NOT_TEST);
};

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `mcpgrill-${platform}`;
  if (!(name in require("./package.json").optionalDependencies)) {
    fail(`mcpgrill has no built binary for ${platform}; build it from source with \`cargo install\``);
  }
  try {
    return require.resolve(`${name}/mcpgrill${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${name}, which holds the binary, is missing; ` +
        "install mcpgrill again on this machine, without --omit=optional",
    );
  }
}

const binary = findBinary();
/** @type {NodeJS.Signals[]} */
const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// On Windows the console tells the binary itself, and `kill` would end it before it has written its report.
signals.forEach((signal) => process.on(signal, () => isWindows || child.kill(signal)));

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  // Node ignores a few signals, such as SIGPIPE. Those get the code that a shell would show.
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? COULD_NOT_TEST);
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});
