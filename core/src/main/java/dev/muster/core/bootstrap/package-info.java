/** How ranks find each other: across hosts in a tree, and within a node at a Unix socket. */
@NullMarked
package dev.muster.core.bootstrap;

import org.jspecify.annotations.NullMarked;
