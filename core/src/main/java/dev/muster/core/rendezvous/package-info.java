/** How ranks that share only an id find each other, prove it, and get a socket to every peer. */
@NullMarked
package dev.muster.core.rendezvous;

import org.jspecify.annotations.NullMarked;
