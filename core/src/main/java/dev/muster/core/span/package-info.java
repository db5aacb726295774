/**
 * Stream operations across nodes, composed of operations in each node and exchanges between them.
 */
@NullMarked
package dev.muster.core.span;

import org.jspecify.annotations.NullMarked;
