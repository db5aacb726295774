/** Worker JVMs, which make ranks that are real processes cheap: start one, talk to it, kill it. */
@NullMarked
package dev.muster.harness.worker;

import org.jspecify.annotations.NullMarked;
