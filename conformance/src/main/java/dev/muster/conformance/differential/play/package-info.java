/** Seeded sequences of platform calls, and the code that plays them on any platform. */
@NullMarked
package dev.muster.conformance.differential.play;

import org.jspecify.annotations.NullMarked;
