/** The built-in network for InfiniBand and RoCE. */
@NullMarked
package dev.muster.core.network.ib;

import org.jspecify.annotations.NullMarked;
