/** A program's processes as the simulator sees them: their memory, pointers and stacks. */
@NullMarked
package dev.muster.standin.client;

import org.jspecify.annotations.NullMarked;
