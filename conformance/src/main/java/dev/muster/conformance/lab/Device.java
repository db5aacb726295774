package dev.muster.conformance.lab;

import java.io.Serializable;
import java.util.UUID;

/** A GPU, as a process with nothing hidden sees it. */
public record Device(int ordinal, String name, UUID uuid, String busId) implements Serializable {}
