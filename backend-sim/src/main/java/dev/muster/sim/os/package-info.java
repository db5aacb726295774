/** Linux: descriptors, files, sockets, host memory and the process itself. */
@NullMarked
package dev.muster.sim.os;

import org.jspecify.annotations.NullMarked;
