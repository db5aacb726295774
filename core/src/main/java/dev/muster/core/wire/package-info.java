/** Messages between ranks, and the sockets that carry them. */
@NullMarked
package dev.muster.core.wire;

import org.jspecify.annotations.NullMarked;
