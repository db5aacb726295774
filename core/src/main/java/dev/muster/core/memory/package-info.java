/**
 * Memory that one rank makes and its peers open, in each way that the driver and the system offer.
 */
@NullMarked
package dev.muster.core.memory;

import org.jspecify.annotations.NullMarked;
