/**
 * Network plugins for the simulator, which work over its TCP and hold their caller to the
 * interface.
 */
@NullMarked
package dev.muster.sim.plugin;

import org.jspecify.annotations.NullMarked;
