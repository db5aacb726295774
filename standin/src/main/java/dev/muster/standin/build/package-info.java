/** Generates the stand-in libraries' C, and compiles it. */
@NullMarked
package dev.muster.standin.build;

import org.jspecify.annotations.NullMarked;
