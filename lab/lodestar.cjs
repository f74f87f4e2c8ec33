#!/usr/bin/env node
// The entry point of the lab's Lodestar image. The product writes flags for today's Lodestar, and
// release 1.5.1 exits on one that it does not know. Each maps to its old name, or to null to drop it.
const FLAGS = {
  "--nat": null,
  "--jwtSecret": "--jwt-secret",
  "--persistNetworkIdentity": null,
  "--disableKeystoresThreadPool": null,
  "--sync.slotImportTolerance": null,
};

const [node, script, ...given] = process.argv;
const passed = [];
for (let index = 0; index < given.length; index++) {
  const [flag] = given[index].split("=", 1);
  if (FLAGS[flag] !== null) {
    passed.push(given[index].replace(flag, () => FLAGS[flag] ?? flag));
  } else if (flag === given[index] && !given[index + 1]?.startsWith("-")) {
    index++; // Its value is the next argument.
  }
}
process.argv = [node, script, ...passed];

// Later releases let this flag set a field that is a constant in 1.5.1.
const tolerance = given.find((word) => word.startsWith("--sync.slotImportTolerance="))?.split("=")[1];
(async () => {
  if (tolerance) {
    const {BeaconSync} = await import("/usr/app/node_modules/@lodestar/beacon-node/lib/sync/sync.js");
    Object.defineProperty(BeaconSync.prototype, "slotImportTolerance", {get: () => +tolerance, set() {}});
  }
  await import("/usr/app/node_modules/@chainsafe/lodestar/lib/index.js");
})();
