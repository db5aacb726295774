/**
 * Places ranks on a periodic grid so that most neighbours share a node, and exchanges faces between
 * them.
 */
@NullMarked
package dev.muster.grid;

import org.jspecify.annotations.NullMarked;
