/** Finds who holds a job up, and how ranks disagree. Everything here is pure. */
@NullMarked
package dev.muster.core.diagnosis;

import org.jspecify.annotations.NullMarked;
