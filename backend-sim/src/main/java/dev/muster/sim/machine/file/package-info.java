/**
 * Reads machines from what users have, and writes Muster's own machine file. Start at {@link
 * dev.muster.sim.machine.file.Machines}.
 */
@NullMarked
package dev.muster.sim.machine.file;

import org.jspecify.annotations.NullMarked;
