/** Network cards for InfiniBand and RoCE, and the fabric between them. */
@NullMarked
package dev.muster.sim.verbs;

import org.jspecify.annotations.NullMarked;
