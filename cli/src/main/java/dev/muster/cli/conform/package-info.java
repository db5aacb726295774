/** {@code muster conform}: the conformance suite, for people, scripts and a fleet's gate. */
@NullMarked
package dev.muster.cli.conform;

import org.jspecify.annotations.NullMarked;
