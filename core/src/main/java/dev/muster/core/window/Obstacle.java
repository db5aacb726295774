package dev.muster.core.window;

/** Why the machine cannot give some memory, and what to do about it. */
record Obstacle(String detail, String remedy) {}
