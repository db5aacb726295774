package dev.muster.harness.probe;

/** The {@code nth} pass of a rank through a point. */
record Site(int rank, String point, int nth) {}
