/**
 * The JDK's concurrency interfaces over a platform's tasks, so that the simulator can see them
 * wait.
 */
@NullMarked
package dev.muster.harness.concurrent;

import org.jspecify.annotations.NullMarked;
