// Package speed benchmarks the whole daemon, as a process of its own, against a Redis that syncs every write.
// It reads /proc, so it runs on Linux only. The method and the figures are in docs/performance.md.
package speed
