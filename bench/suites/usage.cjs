// Preloaded into each timed process, to write down what it used from its start to its exit.
const { writeFileSync } = require('node:fs');

const file = process.env.USAGE_FILE;
delete process.env.USAGE_FILE;
process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const usage = { wall: process.uptime(), cpu: (userCPUTime + systemCPUTime) / 1e6, mb: maxRSS / 1024 };
  if (file) writeFileSync(file, JSON.stringify(usage));
});
