/** The control plane: what one rank knows of the job, and how ranks keep each other told. */
@NullMarked
package dev.muster.core.control;

import org.jspecify.annotations.NullMarked;
