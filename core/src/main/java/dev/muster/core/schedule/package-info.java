/** Turns a call into one rank's steps, over the ranks of all hosts. Everything here is pure. */
@NullMarked
package dev.muster.core.schedule;

import org.jspecify.annotations.NullMarked;
