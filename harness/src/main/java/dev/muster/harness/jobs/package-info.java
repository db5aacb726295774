/** Muster's own jobs, which its command and its tests run. */
@NullMarked
package dev.muster.harness.jobs;

import org.jspecify.annotations.NullMarked;
