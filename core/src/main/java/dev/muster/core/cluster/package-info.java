/**
 * The control plane across hosts: a tree of TCP connections over all ranks, above each node's mesh.
 */
@NullMarked
package dev.muster.core.cluster;

import org.jspecify.annotations.NullMarked;
