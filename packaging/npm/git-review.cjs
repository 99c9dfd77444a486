#!/usr/bin/env node
// Starts the binary that the package git-review-ledger holds for this system.
// Git's hooks name that binary itself, so they do not wait for Node.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const path = require("node:path");
const { isatty } = require("node:tty");

const system = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "git-review.exe" : "git-review";
const child = spawn(path.join(__dirname, "bin", system, name), process.argv.slice(2), { stdio: "inherit" });

// A terminal sends these to the binary too, which takes a second one as a demand to stop at once.
for (const signal of ["SIGINT", "SIGQUIT"]) process.on(signal, () => isatty(0) || child.kill(signal));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));

child.on("error", (/** @type {Error} */ error) => {
  console.error(`error: git-review-ledger has no binary that runs on this ${system}: ${error.message}`);
  console.error("hint: build it from its source, with `cargo install`");
  process.exit(2);
});
child.on("exit", (/** @type {number | null} */ code, /** @type {NodeJS.Signals} */ signal) => {
  process.exit(code ?? 128 + constants.signals[signal]);
});
