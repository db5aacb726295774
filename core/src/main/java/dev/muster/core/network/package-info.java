/**
 * Moves bytes between hosts: over TCP, one of NCCL's network plugins, or a network written in Java.
 */
@NullMarked
package dev.muster.core.network;

import org.jspecify.annotations.NullMarked;
