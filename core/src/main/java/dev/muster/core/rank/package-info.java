/**
 * One rank's life: its bring-up, its communicator and buffers, and the order in which it all goes.
 */
@NullMarked
package dev.muster.core.rank;

import org.jspecify.annotations.NullMarked;
