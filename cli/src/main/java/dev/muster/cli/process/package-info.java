/** Runs a job's ranks in real worker processes, with faults, and asks Linux what they hold. */
@NullMarked
package dev.muster.cli.process;

import org.jspecify.annotations.NullMarked;
