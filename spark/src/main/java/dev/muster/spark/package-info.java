/** Communicators for the tasks of a Spark barrier stage. */
@NullMarked
package dev.muster.spark;

import org.jspecify.annotations.NullMarked;
