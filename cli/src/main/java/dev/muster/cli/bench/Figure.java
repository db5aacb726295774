package dev.muster.cli.bench;

/**
 * One measurement.
 *
 * @param bytes the size that it is for, or 0
 */
record Figure(String name, int ranks, long bytes, double value, String unit) {}
