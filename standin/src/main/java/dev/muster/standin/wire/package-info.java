/** The sockets between a program and the simulator, and what passes over them. */
@NullMarked
package dev.muster.standin.wire;

import org.jspecify.annotations.NullMarked;
