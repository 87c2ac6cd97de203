// Loaded into a measured process, to report its CPU time and peak memory when asked.
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  process.on('message', () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    process.send({
      cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
      peakMegabytes: maxRSS / 1024,
      megabytes: process.memoryUsage.rss() / 2 ** 20,
    });
  });
}
