package dev.muster.core.span;

/** Memory of the rank's processor, on its way to or from a rank of another node. */
record Leg(int peer, long address, long bytes, int signature) {}
