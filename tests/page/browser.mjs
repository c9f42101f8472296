import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

/** The `chromium` on `PATH`, by the Playwright in `$NODE_MODULES`. */
export function launch() {
  const { chromium } = createRequire(`${process.env.NODE_MODULES}/`)("playwright-core");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
}
